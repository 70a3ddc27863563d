"""Cutting grown trees back to the tests that are worth their price."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.kernels import native
from fasttree.model.tree import Tree

Keeps = NDArray[np.bool_]  # by node: whether it keeps its test

LEAST_SAVED_BITS = 5  # what a model must save, past its own description, not to be taken for chance


class Pruner:
    """A subtree costs what its leaves do, a price for each condition, and more for long lists of categories."""

    def __init__(self, tree: Tree, leaf_costs: NDArray[np.float64], bins: Bins, least_rows: float = 1) -> None:
        self.tree, self.leaf_costs = tree, leaf_costs
        self.roots, self.n_roots = tree.roots(), tree.n_roots
        self._sizes = tree.tests.sizes
        self._surcharges = native.surcharges(tree.tests, bins.offsets)
        # Revising a test can starve the nodes below it.
        is_starved = (tree.n_rows < max(least_rows, 1)) & (np.arange(tree.n_nodes) >= tree.n_roots)
        self._allowed_costs = np.where(is_starved, np.inf, leaf_costs)

    def keep(self, price: float, budget: int | None = None) -> Keeps:
        """Each tree's cheapest subtree. At a price of -1, that is the largest one allowed."""
        keeps = native.cheapest_subtree(self.tree.first_child, self._allowed_costs, self._test_costs(price))
        if budget is not None and self.sizes(keeps).max() > budget:
            keeps = self.budgets(max(price, 0), budget).keep(self.tree.n_roots, budget)
        return keeps

    def budgets(self, price: float, limit: int) -> native.Budgets:
        return native.Budgets(self.tree.first_child, self._sizes, self._allowed_costs, self._test_costs(price), limit)

    def leaves(self, keeps: Keeps) -> NDArray[np.intp]:
        """In order. Its cost follows the subtrees, which are mostly a small part of what was grown."""
        children = self.tree.first_child[keeps.nonzero()[0], None] + np.arange(2)
        nodes = np.concatenate([np.arange(self.n_roots), children.ravel()])
        return nodes[~keeps[nodes]]

    def sizes(self, keeps: Keeps) -> NDArray[Any]:
        """By tree."""
        kept = keeps.nonzero()[0]
        return np.bincount(self.roots[kept], self._sizes[kept], self.n_roots)

    def costs(self, keeps: Keeps, price: float) -> NDArray[Any]:
        """By tree."""
        costs, leaves = self._test_costs(max(price, 0)) * keeps, self.leaves(keeps)
        costs[leaves] = self.leaf_costs[leaves]
        return np.bincount(self.roots, costs)

    def _test_costs(self, price: float) -> NDArray[np.float64]:
        return price * self._sizes + self._surcharges * (price >= 0)


def compress(tree: Tree, bins: Bins, mdl_penalty: float) -> tuple[Keeps, NDArray[np.float64]]:
    """MDL pruning: the tests that describe the classes in the fewest bits, and the bits that each tree then saves."""
    weights = tree.class_weights
    # A leaf's probabilities cost half the logarithm of its rows for each class but one that it could hold.
    n_classes = np.count_nonzero(weights, axis=1)
    n_classes[tree.n_roots :] = n_classes[tree.first_child >= 0].repeat(2)
    log_rows = -native.surprises(1 + weights.sum(axis=1, keepdims=True))[:, 0]
    pruner = Pruner(tree, native.entropies(weights) + (n_classes - 1) / 2 * log_rows, bins)
    keeps = pruner.keep(mdl_penalty)
    return keeps, pruner.leaf_costs[: tree.n_roots] - pruner.costs(keeps, mdl_penalty)
