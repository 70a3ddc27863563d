"""From a grown X-of-N tree to the model: pruning it, and giving its nodes their counts and probabilities."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.growth.pruning import LEAST_SAVED_BITS
from fasttree.growth.settings import charge_for
from fasttree.kernels import native
from fasttree.model.branching import Fork, Forks
from fasttree.model.tree import Tree, first_children

ByNode = NDArray[np.float64]

LEAF_BONUS = 0.1  # errors by which a leaf may be worse than the subtree that it replaces
# Of its MDL penalty, what a subtree must save once the tree as a whole has beaten chance. The whole penalty would
# lose real tests of small nodes.
PENALTY_SHARE = 0.75


def keep_paying_tests(tree: Tree, pessimist: native.Pessimist, bins: Bins) -> NDArray[np.bool_]:
    """The nodes whose subtrees beat a leaf both in errors, as C4.5 estimates them, and in description length.

    C4.5's estimate allows nothing for the search, and among so many sets of conditions some always fit noise.
    """
    weights, sizes = tree.class_weights, tree.class_weights.sum(axis=1)
    entropies, (leaf_bits, test_bits) = native.entropies(weights), _penalties(tree, bins)
    saved_bits = _prune(tree, (entropies + leaf_bits)[:, None], test_bits[:, None])[1][0]
    if saved_bits < LEAST_SAVED_BITS:
        return np.zeros(tree.n_nodes, bool)
    errors = pessimist.costs(sizes, sizes - weights.max(axis=1))
    leaf_costs = np.column_stack([errors, entropies + PENALTY_SHARE * leaf_bits])
    test_costs = np.column_stack([np.zeros(tree.n_nodes), PENALTY_SHARE * test_bits])
    return _prune(tree, leaf_costs, test_costs, (LEAF_BONUS, 0))[0]


def _penalties(tree: Tree, bins: Bins) -> tuple[ByNode, ByNode]:
    """The bits that state each node's probabilities, and those that name its test, as the search counts them."""
    n_classes = np.count_nonzero(tree.class_weights, axis=1)[tree.parents().clip(0)]
    leaf_bits = (n_classes - 1) / 2 * _log2(1 + tree.class_weights.sum(axis=1))
    # The order in which the conditions are named is free.
    penalty = charge_for(bins)
    each = penalty - np.minimum(_log2(np.arange(1.0, native.MAX_TEST_SIZE + 1)), penalty / 2)
    return leaf_bits, np.append(0, each.cumsum())[tree.tests.sizes] + native.surcharges(tree.tests, bins.offsets)


def _log2(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return -native.surprises(values[:, None])[:, 0]


def _prune(
    tree: Tree, leaf_costs: ByNode, test_costs: ByNode, margins: tuple[float, ...] = (0,)
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The tests whose pruned subtrees beat a leaf by every measure's margin, and what the root's subtree saves.

    Costs are by node and measure.
    """
    below, keeps_test, parents = test_costs.copy(), tree.first_child >= 0, tree.parents()
    for level in reversed(tree.levels()):
        keeps_test[level] &= (leaf_costs[level] > below[level] + margins).all(axis=1)
        if level.start:
            np.add.at(below, parents[level], np.where(keeps_test[level, None], below[level], leaf_costs[level]))
    return keeps_test, (leaf_costs[0] - below[0]) * keeps_test[0]


def tidy(tree: Tree, keeps_test: NDArray[np.bool_]) -> Tree:
    """Cut a tree back, and write each test that has two branches as "at least m", with its yes first."""
    assert tree.forks is not None
    n_children, least_counts = tree.forks.n_children * keeps_test, tree.forks.least_counts
    levels = [np.zeros(1, np.intp)]
    while len(parents := levels[-1][keeps_test[levels[-1]]]):
        sizes = n_children[parents]
        branches = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        levels.append(tree.first_child[parents].repeat(sizes) + (branches ^ (sizes == 2).repeat(sizes)))
    nodes = np.concatenate(levels)
    sizes, is_split = n_children[nodes], keeps_test[nodes]
    tests = tree.tests.take(nodes[is_split]).spread(is_split)
    tests.m[sizes == 2] = least_counts[tree.first_child[nodes[sizes == 2]] + 1]
    kinds = np.where(sizes > 2, Fork.BY_COUNT, Fork.YES_NO).astype(np.uint8)
    is_by_count = np.append(False, (sizes > 2).repeat(sizes))
    forks = Forks(kinds, sizes, least_counts[nodes] * is_by_count, tree.forks.missing_children[nodes])
    by_node = tree.n_rows[nodes], tree.class_weights[nodes], tree.probabilities[nodes], tree.predictions[nodes]
    return Tree(first_children(sizes), tests, *by_node, forks=forks if kinds.any() else None)


def recount(tree: Tree, table: Table, targets: Targets) -> Tree:
    """With the counts of these targets."""
    rows, n_classes = targets.rows, len(targets.classes)
    leaves = tree.find_leaves(table.columns, 0, table.columns.n_rows)[rows.order]
    units = np.bincount(leaves * n_classes + rows.labels, rows.weights, tree.n_nodes * n_classes).reshape(-1, n_classes)
    n_rows = tree.sum_over_leaves(np.bincount(leaves, rows.repeats, tree.n_nodes).astype(np.int64))
    weights = tree.sum_over_leaves(units) * targets.class_scales
    shares = weights / weights.sum(axis=1, keepdims=True)
    return replace(tree, n_rows=n_rows, class_weights=weights, probabilities=shares, predictions=shares.argmax(axis=1))


def shrink(tree: Tree, weight: float) -> Tree:
    """As `Tree.shrunk`, for nodes with any number of children."""
    probabilities, parents = tree.probabilities.copy(), tree.parents()
    for level in tree.levels()[1:]:
        counts = tree.class_weights[level] + weight * probabilities[parents[level]]
        probabilities[level] = counts / counts.sum(axis=1, keepdims=True)
    return replace(tree, probabilities=probabilities, predictions=probabilities.argmax(axis=1))
