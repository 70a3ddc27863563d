"""Routing through forks, blends and rule lists, against a walk of one row at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.model.branching import Blending, Fork, Forks, blend_probabilities
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.tree import Tree

N_CODES = np.array([0, 0, 0, 4, 71])


def random_table(rng, n_rows):
    frame = pd.DataFrame(np.where(rng.random((n_rows, 3)) < 0.15, np.nan, rng.integers(0, 9, (n_rows, 3))))
    for column in (3, 4):
        n_levels = N_CODES[column] - 1
        frame[column] = pd.Categorical.from_codes(rng.integers(-1, n_levels, n_rows), range(n_levels))
    return learn_table(open_source(frame), "from_dtype", None, keeps_levels=True).columns


def random_condition(rng, blends):
    column = int(rng.integers(5))
    codes = None if column < 3 else tuple(np.flatnonzero(rng.random(N_CODES[column] - 1) < 0.5) + 1)
    return Condition(column, float(rng.integers(8)), codes, rng.random() < 0.5, not blends and rng.random() < 0.5)


def random_tree(rng, n_splits, blends, is_rule_list, most_conditions=4):
    nodes, least_counts, node_shares = [], [0], [0.0]
    while len(nodes) < len(least_counts):
        if not n_splits or (len(nodes) % 2 if is_rule_list else len(nodes) % 3 == 2):
            nodes.append((-1, (0, []), Fork.YES_NO, 0, -1))
            continue
        n_splits -= 1
        kind = Fork.YES_NO if is_rule_list else rng.integers(3 - blends)
        conditions = [random_condition(rng, blends) for _ in range(rng.integers(1, most_conditions + 1))]
        m = len(conditions) if blends or is_rule_list else rng.integers(1, len(conditions) + 1)
        counts, shares, missing = [0, 0], [0, 0], -1
        if kind == Fork.BY_CATEGORY:
            column = 3 + (rng.random() < 0.2)
            conditions, n = [Condition(column, 0.0, (), False, False)], N_CODES[column] - blends
            counts, missing = [0] * n, -1 if blends else rng.integers(n)
            shares = [0, *rng.dirichlet(np.ones(n - 1))]
        elif kind == Fork.BY_COUNT:
            counts = sorted({0, m, len(conditions)})
            shares = [0] * len(counts)
        nodes.append((len(least_counts), (m, conditions), kind, len(counts), missing))
        least_counts += counts
        node_shares += shares
    first_child, tests, kinds, n_children, missing = zip(*nodes, strict=True)
    tests, shares = NodeTests.of(tests, N_CODES), rng.dirichlet(np.ones(3), len(nodes))
    forks = Forks(np.uint8(kinds), np.int32(n_children), np.int32(least_counts), np.int32(missing))
    blending = Blending(rng.random(len(tests.conditions)), np.array(node_shares), np.arange(3))
    return Tree(
        np.int32(first_child),
        tests,
        np.ones(len(nodes), np.int64),
        shares,
        shares,
        shares.argmax(axis=1),
        forks=None if is_rule_list else forks,
        blending=blending if blends else None,
        is_rule_list=is_rule_list,
    )


def branch_shares(tree, node, values):
    """By child and row."""
    first, n_children = tree.first_child[node], tree.n_children[node]
    kind = Fork.YES_NO if tree.forks is None else tree.forks.kinds[node]
    conditions, children = tree.tests.conditions_of(node), np.arange(n_children)[:, None]
    if kind == Fork.BY_CATEGORY:
        codes = values[conditions[0].column]
        if tree.blending is None:
            return np.where(codes == 0, tree.forks.missing_children[node], codes - 1) == children
        return np.where(codes == 0, tree.blending.node_shares[first + children], codes - 1 == children)
    met = []
    for index, c in enumerate(conditions, tree.tests.starts[node]):
        x = values[c.column]
        holds = (x <= c.threshold if c.codes is None else np.isin(x, c.codes)) != c.negated
        if_missing = c.with_missing if tree.blending is None else tree.blending.condition_shares[index]
        met.append(np.where(np.isnan(x) if c.codes is None else x == 0, if_missing, holds))
    if kind == Fork.BY_COUNT:
        return tree.forks.least_counts[first : first + n_children].searchsorted(sum(met), "right") - 1 == children
    passing = np.prod(met, axis=0) if tree.blending else 1.0 * (sum(met) >= tree.tests.m[node])
    return np.array([passing, 1 - passing])


@pytest.mark.parametrize("blends", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "n_splits", "is_rule_list", "most_conditions"),
    [
        (9000, 25, False, 4),
        (1, 9, False, 4),
        (70, 0, False, 4),
        (2100, 40, True, 6),
        (65, 0, True, 1),
        (9, 9, True, 300),
    ],
)
def test_routing_matches_a_plain_walk(blends, n_rows, n_splits, is_rule_list, most_conditions):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        columns, tree = random_table(rng, n_rows + 3), random_tree(rng, n_splits, blends, is_rule_list, most_conditions)
        values = columns.take(np.arange(3, n_rows + 3, dtype=np.int32), 0, 5)
        reach, leaves = np.ones((tree.n_nodes, n_rows)), np.zeros(n_rows, int)
        for node in np.flatnonzero(tree.first_child >= 0):
            shares, first = branch_shares(tree, node, values), tree.first_child[node]
            reach[first : first + len(shares)] = reach[node] * shares
            leaves = np.where(leaves == node, first + shares.argmax(axis=0), leaves)
        assert_array_equal(tree.find_leaves(columns, 3, n_rows + 3), leaves)
        if blends:
            mixed, is_leaf = blend_probabilities(tree, columns, 3, n_rows + 3), tree.first_child < 0
            assert_allclose(mixed, reach[is_leaf].T @ tree.probabilities[is_leaf], atol=1e-12)
            assert_array_equal(blend_probabilities(tree, columns, n_rows + 2, n_rows + 3), mixed[-1:])


def test_levels_can_be_kept_as_declared():
    declared = pd.Categorical(["a", None, "z"] * 14, ["z", "unused", "a"])
    arrow = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(declared)))
    frame = pd.DataFrame({"declared": declared, "arrow": arrow, "text": [f"{41 - i:02}" for i in range(42)]})
    table = learn_table(open_source(frame), "from_dtype", None, keeps_levels=True)
    labels = [categories.labels for categories in table.schema.categories.values()]
    assert labels == [("z", "unused", "a"), ("z", "unused", "a"), tuple(sorted(frame["text"]))]
    assert table.columns.take(np.int32([0, 1, 2]), 0, 3).tolist() == [[3, 0, 1], [3, 0, 1], [42, 41, 40]]
