"""Each kernel against its twin, on each instruction set."""

import itertools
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
from fasttree.growth.losses import Stakes
from fasttree.growth.proposals import Nodes, Request
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, Style, pack_styles
from fasttree.kernels.workers import Workers

SIZES = [0, 1, 63, 64, 65, 700]
DTYPES = ["f2", "f4", "f8", ">f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"]


def prepare(X, y=None, weights=None, max_bins=255):
    workers = Workers(1)
    targets = read_targets(np.zeros(X.shape[0], int) if y is None else y, weights, None, X.shape[0])
    table = learn_table(open_source(X), "from_dtype", None)
    bins = find_bins(table, targets.rows, max_bins, 0, workers)
    binned = bin_table(table, bins, workers)
    counter, root = Counter.over(binned, [targets.rows], workers)
    counter.make_slots(root, bins.offsets[-1])
    return SimpleNamespace(
        table=table, targets=targets, bins=bins, binned=binned, counter=counter, root=root, workers=workers
    )


def choose_at_root(data, criterion="entropy", slots=None, max_test_size=1, charge=0.0, is_exact=False):
    chooser = Chooser(data.binned, Scoring.of(data.targets, 1), SearchSettings(is_exact), data.workers)
    styles = pack_styles([Style(criterion, max_test_size, charge)])
    slots = np.array([-1]) if slots is None else slots
    return chooser.choose(data.counter, Request(data.root, slots, np.array([0]), styles, np.array([4096])))


def tree_over_coarse_bins():
    """A fitted tree, and its table binned so coarsely that thresholds fall inside bins."""
    X, y = twins.mixed_table(0, 2000)
    model = MofNTreeClassifier(prune=False, refine=False, max_depth=4).fit(X, y)
    weights = np.arange(2000) % 3 + 1
    return X, model, weights, prepare(X, weights=weights, max_bins=8)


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
@pytest.mark.usefixtures("stays_sparse")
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
    slots = data.counter.count(data.root, np.array([True]), np.empty(0, np.int64))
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
@pytest.mark.parametrize("softness", [0, 0.25])
def test_incremental_counts_follow_random_adds_and_drops(native, n_rows, softness):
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
    found = native.count_additions(data.binned, Scoring.of(data.targets, 1), class_rows, ranges, steps, softness)
    for (chosen, m), counts in zip(steps, found, strict=True):
        met = literals[:, chosen].sum(axis=1)[:, None] + literals
        shares = [np.array([0, softness, 1 - softness, 1])[np.clip(met - m - up + 2, 0, 3)] for up in (0, 1)]
        assert_array_equal(counts, [[share[rows].sum(axis=0) for share in shares] for rows in class_rows])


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
    X, model, weights, data = tree_over_coarse_bins()
    tree = model.tree_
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


@pytest.mark.parametrize("n_rows", SIZES)
def test_counting_nodes_and_weighing_wishes(native, n_rows):
    X, model, weights, data = tree_over_coarse_bins()
    tree = model.tree_
    root = Nodes.of(np.array([[[0, n_rows]]]), np.array([[weights[:n_rows].sum()]]))
    masks = twins.reach(model, X)[:, :n_rows]
    expected = np.column_stack([masks @ weights[:n_rows], masks.sum(axis=1)])
    assert_array_equal(data.counter.count_nodes(root, tree), expected)

    losses = np.random.default_rng(0).integers(0, 4, (tree.n_nodes, 1))
    is_leaf = tree.first_child < 0
    yes, no = (losses[is_leaf, 0] @ twins.reach(model, X, side)[is_leaf, :n_rows] for side in (1, 2))
    stakes = (no - yes) * weights[:n_rows]
    wishes, nodes, granted = data.counter.weigh_wishes(root, tree, np.array([0]), Stakes(losses.astype(float), 1, 1))
    assert_array_equal(nodes.totals[0], [stakes[stakes > 0].sum(), -stakes[stakes < 0].sum()])
    assert granted[0] == np.abs(stakes)[masks[1] == (stakes > 0)].sum()
    assert_array_equal(wishes.count_nodes(nodes, tree)[:, 0], masks @ stakes.clip(0))


@pytest.mark.parametrize("seed", range(5))
def test_pruning_finds_the_cheapest_of_all_subtrees(native, seed):
    rng = np.random.default_rng(seed)
    tree = MofNTreeClassifier(prune=False, refine=False, max_depth=4).fit(*twins.mixed_table(seed, 300)).tree_
    leaf_costs, test_costs = tree.n_rows * rng.random(tree.n_nodes) ** 0.3, rng.random(tree.n_nodes)
    sizes = tree.tests.sizes

    def subtrees(node):
        child = tree.first_child[node]
        pairs = itertools.product(subtrees(child), subtrees(child + 1)) if child >= 0 else []
        return [np.array([0, leaf_costs[node]])] + [a + b + [sizes[node], test_costs[node]] for a, b in pairs]

    def measure(keeps):
        return sizes @ keeps, test_costs @ keeps + leaf_costs @ (tree.nodes_under(keeps) & ~keeps)

    every = np.array(subtrees(0))
    assert measure(native.cheapest_subtree(tree.first_child, leaf_costs, test_costs))[1] == pytest.approx(
        every[:, 1].min()
    )
    table = native.Budgets(tree.first_child, sizes, leaf_costs, test_costs, 20)
    for budget in range(21):
        size, cost = measure(table.keep(1, budget))
        assert size <= budget
        assert_allclose([cost, table.cost(0, budget)], every[every[:, 0] <= budget, 1].min())


def test_shrinking_and_surprises(native):
    first_child = np.array([1, -1, 3, -1, -1], np.int32)
    weights = np.array([[90.0, 10], [60, 0], [30, 10], [30, 8], [0, 2]])
    shares = native.shrink(first_child, weights, np.full(5, 10.0))
    assert_allclose(shares[:4], [[0.9, 0.1], [69 / 70, 1 / 70], [0.78, 0.22], [37.8 / 48, 10.2 / 48]])
    assert 0.5 < shares[4, 1] < 0.6
    assert_allclose(native.surprises(shares), -np.log2(shares), 1e-12)


def test_damped_steps_keep_the_mean_and_the_limits(native):
    first_child, values = np.array([1, -1, 3, -1, -1], np.int32), np.array([2.0, 1, 6, 0, 8])
    damped = native.damp_steps(first_child, values, np.array([0.5, 0, 0.25, 0, 0]), 0, 8)
    assert_allclose(damped, [2, 1.5, 4, 2.5, 4.5])
    assert_allclose(native.damp_steps(first_child, values, np.array([0.25, 0, 1, 0, 0]), 0, 8), [2, 1.75, 3, 0, 4])


def test_class_losses(native):
    rng = np.random.default_rng(0)
    probabilities, weights = rng.dirichlet(np.ones(4), 30), rng.integers(0, 4, (30, 4)).astype(float)
    by_row = [
        -np.log2(probabilities),
        np.square(probabilities[:, None] - np.eye(4)).sum(axis=2),
        np.arange(4) != probabilities.argmax(axis=1)[:, None],
    ]
    assert_allclose(native.class_losses(probabilities, weights), (by_row * weights).sum(axis=2))
