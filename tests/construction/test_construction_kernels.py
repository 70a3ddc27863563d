"""The kernels of construction against their twins, on each instruction set."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

from fasttree.construction.bit_rows import BitRows, to_flags, to_mask
from fasttree.construction.evaluation import meet_at_least
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.data.targets import read_targets
from fasttree.export.logic import meets
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import Condition


def random_masks(rng, n_masks, n_words, density=0.5):
    flags = rng.random((n_masks, 64 * n_words)) < density
    return flags, to_mask(flags).reshape(n_masks, n_words)


@pytest.mark.parametrize("n_rows", [1, 64, 65, 700])
def test_packed_conditions_and_their_weights(native, n_rows):
    rng = np.random.default_rng(n_rows)
    X = np.where(rng.random((n_rows, 2)) < 0.2, np.nan, rng.normal(size=(n_rows, 2)))
    y, weights = rng.integers(0, 3, n_rows), rng.integers(1, 9, n_rows)
    targets = read_targets(y, weights, None, n_rows)
    rows = BitRows.for_training(learn_table(open_source(X), None, None), targets, Workers(1))
    conditions = [Condition(*each) for each in itertools.product([0, 1], [0.3], [None], [False, True], [False, True])]
    expected = np.array([[meets(value, each) for value in X[:, each.column]] for each in conditions])
    masks = rows.pack(conditions)
    assert_array_equal([rows.by_row(to_flags(mask)) for mask in masks], expected)
    assert_array_equal(rows.weigh_by_class(masks), (expected * weights) @ (y[:, None] == targets.classes))


@pytest.mark.parametrize("density", [0, 0.003, 0.5])
def test_weights_of_literals(native, density):
    rng = np.random.default_rng(0)
    (cuts, bits), (flags, masks) = random_masks(rng, 9, 23), random_masks(rng, 3, 23, density)
    weights, bounds = np.repeat([1.0, 2.0, 0.5], [6, 7, 10]), np.array([0, 13, 13, 23])
    found = native.weigh_literals(np.ascontiguousarray(bits.T), 7, masks, weights, bounds, 10**9)
    literals = np.stack([cuts[:7], ~cuts[:7]], axis=1).reshape(14, -1)
    for k, (start, stop) in enumerate(itertools.pairwise(64 * bounds)):
        assert_array_equal(found[:, k], (flags * weights.repeat(64))[:, start:stop] @ literals[:, start:stop].T)


def test_a_sample_estimates_a_large_mask(native):
    rng = np.random.default_rng(0)
    bits, masks = random_masks(rng, 5, 2000, 0.3)[1], random_masks(rng, 1, 2000)[1]
    exact, sampled = (
        native.weigh_literals(np.ascontiguousarray(bits.T), 5, masks, np.ones(2000), np.array([0, 2000]), most_rows)
        for most_rows in (10**9, 4096)
    )
    assert_allclose(sampled, exact, rtol=0.1)
    assert not np.array_equal(sampled, exact)


@pytest.mark.parametrize("m", range(7))
def test_at_least(m):
    flags, masks = random_masks(np.random.default_rng(m), 5, 3)
    assert_array_equal(to_flags(meet_at_least(m, masks, ~np.zeros(3, np.uint64))), flags.sum(axis=0) >= m)


@pytest.mark.parametrize("seed", range(8))
def test_the_pruned_search_of_a_path_matches_enumeration(native, seed):
    rng = np.random.default_rng(seed)
    is_positive, price, most_size = np.arange(640) < 192, seed % 2 * 3.0, 3 + seed % 3
    flags = rng.random((7, 640)) < np.where(is_positive, rng.uniform(0.7, 1, (7, 1)), rng.uniform(0.5, 0.9, (7, 1)))

    def gain(subset):
        passes = flags[list(subset)].all(axis=0)
        parts = [is_positive, is_positive[passes], is_positive[~passes]]
        return np.dot([1, -1, -1], [len(part) * entropy(np.bincount(part), base=2) for part in parts])

    subsets = [(0, *rest) for size in range(1, most_size) for rest in itertools.combinations(range(1, 7), size)]
    masks, valid = to_mask(flags).reshape(7, 10), ~np.zeros(10, np.uint64)
    found = native.SubsetSearch(masks, valid, np.ones(10), 0, 3, most_size, price).find()
    assert tuple(found) == max(subsets, key=lambda subset: gain(subset) - price * len(subset))
    assert gain(found) >= gain([0, 1])  # the path is listed from its leaf, so these are its fringe pair


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("price", [0, 4.0])
def test_shedding_matches_a_plain_loop(native, seed, price):
    rng = np.random.default_rng(seed)
    weights = np.repeat([1.0, 2.0, 1.0, 0.5], [3, 2, 9, 4])
    is_positive, is_used = np.arange(64 * 18) < 320, rng.random(64 * 18) < 0.8
    flags = rng.random((8, 64 * 18)) < np.where(is_positive, 0.9, rng.uniform(0.2, 1, (8, 1)))
    sides = np.stack([is_positive, ~is_positive]) & is_used

    def weigh(subset):
        return (sides & flags[subset].all(axis=0)) @ weights.repeat(64)

    def worth(now, wider):
        if not price:
            return np.inf if wider[1] > now[1] else now[0] - wider[0]
        bits = [part.sum() * entropy(part, base=2) if part.any() else 0 for part in (wider, now, wider - now)]
        return (bits[0] - bits[1] - bits[2]) * (now[0] * wider[1] > now[1] * wider[0])

    kept = list(range(8))
    while kept:
        worths = [worth(weigh(kept), weigh([other for other in kept if other != mask])) for mask in kept]
        if min(worths) > price:
            break
        del kept[np.flatnonzero(np.isclose(worths, min(worths), 0, 1e-9))[-1]]
    assert native.Shedder(to_mask(flags).reshape(8, -1), to_mask(sides).reshape(2, -1), weights).keep(price) == kept
