"""Telling copies from coincidences, and the folds that follow."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fasttree.data.copies import Copies, hash_columns
from fasttree.data.sampled_copies import SampledCopies
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.data.targets import read_targets
from fasttree.kernels.workers import Workers


def table_of(X):
    return learn_table(open_source(X), "from_dtype", None)


def find(X, y, weights=None, is_sampled=False):
    table, targets = table_of(X), read_targets(y, weights, None, len(y))
    if is_sampled:
        return SampledCopies.find(table, targets, Workers(1))
    return Copies.find(table, targets, hash_columns(table.columns, Workers(1)))


def few_values(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, [2, 3, 9, 300] * 3, (700, 12)) * (rng.random((700, 12)) < 0.3) / 2
    return np.where(rng.random(X.shape) < 0.02, np.nan, X)


@pytest.mark.parametrize("seed", range(3))
def test_hashes_add_up_over_columns_and_ignore_storage(native, seed):
    X, rows = few_values(seed), np.random.default_rng(seed).permutation(700)[:400].astype(np.int32)
    hashes = native.hash_rows(table_of(X).columns, rows)
    assert_array_equal(pd.factorize(hashes)[0], pd.factorize(pd.Series(map(bytes, X[rows])))[0])
    assert_array_equal(native.hash_rows(table_of(sparse.csr_matrix(X)).columns, rows), hashes)
    left, right = (native.hash_rows(table_of(X[:, a:b]).columns, rows, a) for a, b in [(0, 5), (5, 12)])
    assert_array_equal(left + right, hashes)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_surprises_are_those_of_independent_columns(native, convert):
    X, rng = few_values(0), np.random.default_rng(0)
    rows, copies = rng.permutation(700)[:500].astype(np.int32), rng.integers(1, 9, 500)
    expected, is_impossible = np.zeros(500), np.zeros(500, bool)
    for column in np.nan_to_num(X[rows], nan=-1).T:
        values, places, n_rows = np.unique(column, return_inverse=True, return_counts=True)
        expected -= np.log2(np.bincount(places, copies) / copies.sum())[places]
        is_impossible |= (n_rows[places] == 1) & (np.count_nonzero(values) > 32)
    found = native.row_surprises(table_of(convert(X)).columns, rows, copies, np.full(12, 32))
    assert_allclose(found[~is_impossible], expected[~is_impossible])
    assert 0 < is_impossible.sum() < 400
    assert found[is_impossible].min() > 1000


@pytest.mark.parametrize(("n_rows", "is_sampled"), [(2000, False), (100_000, True)])
def test_copies_count_once_and_coincidences_each_time(n_rows, is_sampled):
    rng = np.random.default_rng(0)
    y, drawn = rng.integers(0, 2, n_rows), rng.integers(0, n_rows, n_rows)
    numbers, flags = rng.random((n_rows, 3)), rng.random((n_rows, 6)) < 0.2

    def effective_rows(*table):
        found = find(*table, is_sampled=is_sampled)
        return found.evidence(np.ones(2)) * found.rows.n_rows

    assert effective_rows(numbers, y) == n_rows
    assert effective_rows(flags, y) == pytest.approx(n_rows, rel=0.02)
    assert effective_rows(numbers[:, :1], y, np.full(n_rows, 7)) == pytest.approx(n_rows, rel=0.15)
    assert effective_rows(numbers[drawn], y[drawn]) == pytest.approx(n_rows / 2, rel=0.15)


@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.parametrize("weighing", ["none", "repeats", "relative"])
def test_folds_part_the_rows_and_keep_copies_together(weighing, is_sampled):
    rng = np.random.default_rng(0)
    originals = rng.integers(0, 3000, 6000)
    X, y = rng.random((3000, 3))[originals], (originals % 3 == 0).astype(int)
    weights = {"none": None, "repeats": rng.integers(1, 5, 6000), "relative": rng.random(6000) + 0.5}[weighing]
    found = find(X, y, weights, is_sampled)
    folds = [found.fold(index, 5) for index in range(5)]
    assert_array_equal(sum(held.totals for _, held in folds), found.rows.totals)
    for training, held in folds:
        assert_array_equal(training.totals + held.totals, found.rows.totals)
        assert not set(originals[training.order]) & set(originals[held.order])
        assert held.n_rows == pytest.approx(found.rows.n_rows / 5, rel=0.25)


@pytest.mark.parametrize("is_sampled", [False, True])
def test_a_table_of_counts_is_dealt_at_random(is_sampled):
    X, y = np.indices((2,) * 7).reshape(7, -1).T[:, :6], np.arange(128) % 2
    held = find(X, y, np.full(128, 500), is_sampled).fold(0, 5)[1].weights
    assert (held.mean(), held.var()) == (pytest.approx(100, rel=0.05), pytest.approx(80, rel=0.35))


@pytest.mark.parametrize("is_sampled", [False, True])
def test_one_huge_weight_is_truncated(is_sampled):
    rng = np.random.default_rng(0)
    found = find(
        rng.random((2500, 5)), rng.integers(0, 2, 2500), np.append(2500, np.ones(2499)), is_sampled
    ).truncated()
    assert found.rows.n_rows == pytest.approx(2600, abs=5)
    assert found.evidence(np.ones(2)) > 0.15
