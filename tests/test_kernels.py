"""Each kernel against its twin, on each instruction set."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fasttree import MofNTreeClassifier
from fasttree.data.bins import bin_table, find_bins
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.data.targets import read_targets
from fasttree.growth.choosing import Chooser
from fasttree.growth.counting import Counter
from fasttree.growth.proposals import Nodes
from fasttree.growth.settings import Scoring, SearchSettings
from fasttree.kernels.workers import Workers

SIZES = [0, 1, 63, 64, 65, 700]
DTYPES = ["f2", "f4", "f8", ">f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"]


def prepare(X, y=None, weights=None, max_bins=255):
    workers = Workers(1)
    targets = read_targets(np.zeros(X.shape[0], int) if y is None else y, weights, None, X.shape[0])
    table = learn_table(open_source(X), "from_dtype", None)
    bins = find_bins(table, targets, max_bins, 0, workers)
    binned = bin_table(table, bins, workers)
    counter = Counter(binned, bins, targets, workers)
    return SimpleNamespace(table=table, targets=targets, bins=bins, binned=binned, counter=counter, workers=workers)


def choose_at_root(data, criterion="entropy", slots=None, **search):
    settings = SearchSettings(**{"max_test_size": 1, "charge": 0.0} | search)
    chooser = Chooser(data.binned, Scoring.of(data.targets, criterion, 1), settings, data.workers)
    slots = np.array([-1]) if slots is None else slots
    return chooser.choose(data.counter, data.counter.root, slots, np.zeros(1, np.uint64))


def check_codes(X, data):
    for column, values in enumerate(np.asarray(X, float).T):
        part = slice(data.bins.offsets[column], data.bins.offsets[column + 1])
        edges, only_values = data.bins.edges[part], data.bins.only_values[part]
        expected = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges[1:], values))
        assert_array_equal(data.binned.codes[:, column], expected)
        assert (edges[2:] > edges[1:-1]).all()
        is_alone = ~np.isnan(only_values[expected])
        assert_array_equal(values[is_alone], only_values[expected][is_alone])


@pytest.mark.parametrize("dtype", DTYPES)
def test_reading_any_type_and_layout(native, dtype):
    X = np.random.default_rng(0).integers(-3, 100, (65, 4)).astype(dtype)
    views = [X, np.asfortranarray(X), X[::-1, ::-1], X[::2]]
    for view in views if dtype in ("f2", ">f8") else [*views, sparse.csr_array(X)]:
        dense = view.toarray() if sparse.issparse(view) else view
        columns = learn_table(open_source(view), None, None).columns
        for n in (0, 1, len(dense)):
            rows = np.random.default_rng(n).permutation(len(dense))[:n].astype(np.int32)
            assert_array_equal(columns.take(rows, 0, 4), dense[rows].T.astype(float))
        check_codes(dense, prepare(view))


@pytest.mark.parametrize("n_rows", [*SIZES[1:], 20_000])
@pytest.mark.parametrize("max_bins", [2, 3, 16, 255, 1000])
def test_binning(native, n_rows, max_bins):
    X = twins.awkward_numbers(np.random.default_rng(n_rows), n_rows)
    data = prepare(X, max_bins=max_bins)
    check_codes(X, data)
    assert np.diff(data.bins.offsets).max() <= max_bins + 1
    before = data.binned.codes.copy()
    native.bin_rows(data.binned, 0, 0)
    assert_array_equal(data.binned.codes, before)


def test_binning_flags_with_a_stray_value(native):
    X = np.random.default_rng(0).integers(0, 2, (100_000, 40), dtype=np.uint8)
    X[54_321, 7] = 200
    check_codes(X, prepare(X))


@pytest.mark.parametrize("n_rows", SIZES)
def test_grouping_and_drawing(native, n_rows):
    rng = np.random.default_rng(n_rows)
    labels = rng.integers(-1, 3, n_rows).astype(np.intp)
    order, bounds = native.group_by_class(labels, 4)
    for k in range(4):
        assert_array_equal(order[bounds[k] : bounds[k + 1]], np.flatnonzero(labels == k))
    weights = rng.integers(1, 5, len(order))
    copies = order.repeat(weights)
    assert_array_equal(native.draw(order, weights, 10_000, 1), copies)
    assert_array_equal(native.draw(order, weights, 20, 1), native.draw(copies, None, 20, 1))


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("table", ["numbers", "wide codes", "flags"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_histograms(native, n_rows, table, is_weighted):
    rng = np.random.default_rng(n_rows)
    X = np.hstack([twins.awkward_numbers(rng, 9000) for _ in range(12)])
    if table == "flags":
        X[:, 3:48] = rng.choice([0, 1, np.nan], (9000, 45))
        X[np.arange(0, 90, 2), np.arange(3, 48)] = 0.5
    weights = rng.integers(1, 9, 9000) if is_weighted else np.ones(9000, int)
    data = prepare(X, weights=weights, max_bins=400 if table == "wide codes" else 255)
    histograms = np.zeros((2, data.bins.offsets[-1]), np.int64)
    native.count_histograms(data.counter.rows, np.array([[5, 5 + n_rows, 0, 1]]), histograms)
    places = data.binned.codes[5 : 5 + n_rows] + data.bins.offsets[:-1]
    expected = np.bincount(places.ravel(), weights[5 : 5 + n_rows].repeat(X.shape[1]), histograms.shape[1])
    assert_array_equal(histograms, [expected, -expected])


@pytest.mark.parametrize("n_rows", SIZES)
def test_entropies(native, n_rows):
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 3, (n_rows, 4)) * np.exp(rng.normal(0, 3, (n_rows, 4)))
    assert_allclose(native.entropies(weights), [twins.entropy(row) for row in weights], 1e-10, 1e-9)


@pytest.mark.parametrize("n_rows", SIZES[1:])
@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio", "gini"])
@pytest.mark.parametrize(
    ("n_classes", "max_bins", "is_exact"), [(2, 1000, False), (2, 8, True), (4, 8, True), (9, 8, True)]
)
def test_threshold_scans_find_the_best_of_all_cuts(native, n_rows, criterion, n_classes, max_bins, is_exact):
    rng = np.random.default_rng(n_rows)
    X, y, weights = twins.awkward_numbers(rng, n_rows), rng.integers(0, n_classes, n_rows), rng.integers(1, 3, n_rows)
    data = prepare(X, y, weights, max_bins)
    slots = data.counter.count(data.counter.root, np.array([True]), np.empty(0, np.int64))
    choice = choose_at_root(data, criterion, slots, is_exact=is_exact, charge=1.5)
    merits = [twins.merit_of_mask(criterion, m, y, weights, 1.5) for x in X.T for m in twins.every_threshold_mask(x)]
    assert len(choice.nodes) == (n_rows > 1)
    if merits:
        passes = twins.passes(choice.tests, 0, data.table.schema, X)
        assert_allclose([choice.merits[0], twins.merit_of_mask(criterion, passes, y, weights, 1.5)], max(merits), 1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_category_scan_finds_the_best_of_all_sets(native, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, 6, 3000)
    y = (rng.random(3000) < np.array([0.1, 0.9, 0.2, 0.8, 0.85, 0.15, 0.7])[rng.permutation(7)][codes]).astype(int)
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes, list("abcdef"))})
    data, ones = prepare(X, y), np.ones(3000)
    best = max(twins.merit_of_mask("entropy", row[codes] == 1, y, ones) for row in twins.truth_table(7)[1:-1])
    passes = twins.passes(choose_at_root(data).tests, 0, data.table.schema, X)
    assert twins.merit_of_mask("entropy", passes, y, ones) == pytest.approx(best)


@pytest.mark.parametrize("n_rows", [*SIZES, 2500])
def test_incremental_counts_follow_random_adds_and_drops(native, n_rows):
    rng = np.random.default_rng(n_rows)
    data = prepare(rng.integers(0, 9, (3000, 7)))
    class_rows = [rng.choice(3000, size) for size in (n_rows, 65, 1)]
    firsts = rng.integers(0, 9, 70)
    ranges = np.column_stack([np.arange(70) // 10, firsts, firsts + rng.integers(0, 9, 70)]).astype(np.int32)
    codes = data.binned.codes[:, ranges[:, 0]]
    bits = (codes >= ranges[:, 1]) & (codes <= ranges[:, 2])
    literals = np.stack([bits, ~bits], axis=2).reshape(3000, -1)
    held, steps = set(), []
    for n_changes in [1] * 12 + [120, 3, 3]:
        held ^= set(rng.choice(140, n_changes, replace=False).tolist())
        steps += [(sorted(held), m) for m in {1, len(held) // 2 + 1, max(len(held), 1)}]
    found = native.count_additions(data.binned, Scoring.of(data.targets, "entropy", 1), class_rows, ranges, steps)
    for (chosen, m), counts in zip(steps, found, strict=True):
        met = literals[:, chosen].sum(axis=1)[:, None] + literals
        assert_array_equal(counts, [[(met[rows] >= m + up).sum(axis=0) for up in (0, 1)] for rows in class_rows])


@pytest.mark.parametrize("seed", range(6))
def test_placed_tests_have_the_merit_that_they_report(native, seed):
    X, y = twins.mixed_table(seed, 1500, 3)
    weights = np.random.default_rng(seed).integers(1, 3, 1500)
    data = prepare(X.iloc[:, :6], y, weights, max_bins=16)
    choice = choose_at_root(data, max_test_size=6, charge=3.0)
    passes = twins.passes(choice.tests, 0, data.table.schema, X)
    assert choice.tests.sizes[0] > 1
    assert choice.merits[0] == pytest.approx(
        twins.merit_of_mask("entropy", passes, y, weights, 3 * choice.tests.sizes[0])
    )


@pytest.mark.parametrize("n_rows", SIZES)
def test_partition_and_prediction(native, n_rows):
    X, y = twins.mixed_table(0, 2000)
    model = MofNTreeClassifier(prune=False, max_depth=4).fit(X, y)
    tree, weights = model.tree_, np.arange(2000) % 3 + 1
    data = prepare(X, weights=weights, max_bins=8)
    masks = twins.reach(model, X)
    leaves = (masks & (tree.first_child < 0)[:, None]).argmax(axis=0)
    assert_array_equal(tree.find_leaves(data.table.columns, 7, 7 + n_rows), leaves[7 : 7 + n_rows])

    nodes = Nodes.of(np.array([[[0, n_rows]]]), np.array([[weights[:n_rows].sum()]]))
    level = np.array([0])
    for _ in range(2):
        nodes = data.counter.split(nodes, tree.tests.take(level))
        level = (tree.first_child[level][:, None] + [0, 1]).ravel()
        assert_array_equal(nodes.sizes, masks[level, :n_rows].sum(axis=1))
        assert_array_equal(nodes.totals[:, 0], masks[level, :n_rows] @ weights[:n_rows])
