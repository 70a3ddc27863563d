"""Giving a tree back what winsorising took from its outliers, so that it predicts means. See data/outliers.py."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.outliers import Extremes
from fasttree.data.row_sets import RowSet
from fasttree.data.steps import Ruler
from fasttree.data.table import Table
from fasttree.kernels import native
from fasttree.model.tree import Tree

Floats = NDArray[np.float64]

MIN_WITNESSES = 4  # outliers on one side of a test, at which their excess stays there in full
# A target so many times the limits' range beyond them is taken for a mistake. Shared out, it would spoil every leaf.
MISTAKE = 128


def _true_moments(moments: Floats, shares: Floats, held: Floats, true: Floats) -> tuple[float, float]:
    """A node's mean and deviation, once rows with these shares of its weight have their true targets."""
    unit = np.ldexp(0.5, np.frexp(np.abs([*moments, *true]).max())[1])  # keeps the squares in range
    (mean, deviation), held, true, rest = moments / unit, held / unit, true / unit, 1 - shares.sum()
    if rest < 1e-12:
        true_mean = np.average(true, weights=shares)
        return unit * true_mean, unit * np.sqrt(np.average((true - true_mean) ** 2, weights=shares))
    shift, before = (shares * (true - held)).sum(), held - mean
    own_change = (shares * ((true - mean - shift) ** 2 - before**2)).sum()
    rest_change = rest * shift**2 + 2 * shift * (shares * before).sum()
    return unit * (mean + shift), unit * np.sqrt(max(deviation**2 + own_change + rest_change, 0))


class Outliers:
    def __init__(
        self,
        extremes: Extremes,
        ruler: Ruler,
        unit: float,
        n_observations: int,
        take: Callable[[NDArray[np.int64]], tuple[Table, RowSet]],
    ) -> None:
        """`unit` is the weight of one, and `take` gives some copies' rows."""
        is_outlier = (extremes.numbers < ruler.lowest) | (extremes.numbers > ruler.highest)
        self._numbers, self._ruler, self._unit = extremes.numbers[is_outlier], ruler, unit
        self._evidence = n_observations / extremes.n_copies
        if len(self._numbers):
            table, rows = take(extremes.firsts[is_outlier])
            self._columns, self._rows = table.columns, rows.order.tolist()
            self._units = extremes.copies[is_outlier] if rows.weights is None or rows.has_repeats else rows.weights

    def restore(self, tree: Tree, is_pruned: bool) -> Tree:
        """The tree is in the target's own units."""
        if not len(self._numbers):
            return tree
        assert tree.moments is not None
        true, weights = self._weigh_by_node(tree)
        held, shares = true.clip(self._ruler.lowest, self._ruler.highest), weights / tree.class_weights
        moments = tree.moments.copy()
        for node in np.flatnonzero(weights.any(axis=1)):
            own = weights[node] > 0
            moments[node] = _true_moments(moments[node], shares[node, own], held[own], true[own])
        if not is_pruned:
            return replace(tree, moments=moments, predictions=moments[:, 0])
        excess = true - held
        is_mistake = np.abs(excess) > MISTAKE * (self._ruler.highest - self._ruler.lowest)
        mistakes = (shares * (excess * is_mistake)).sum(axis=1)
        shared = _share_out(tree, weights * self._evidence, shares, excess * ~is_mistake)
        return replace(tree, moments=moments, predictions=tree.predictions + shared + mistakes)

    def _weigh_by_node(self, tree: Tree) -> tuple[Floats, Floats]:
        """The different targets, and by node and target their weight."""
        numbers, places = np.unique(self._numbers, return_inverse=True)
        leaves = [tree.find_leaves(self._columns, row, row + 1)[0] for row in self._rows]
        units = np.zeros((tree.n_nodes, len(numbers)), np.int64)
        np.add.at(units, (leaves, places), self._units)
        return numbers, tree.sum_over_leaves(units).astype(np.float64) * self._unit


def _share_out(tree: Tree, evidence: Floats, shares: Floats, excess: Floats) -> Floats:
    """By node: its part of the outliers' excess. A test passes it on to one side as far as several outliers agree."""
    means, scaled = (shares * excess).sum(axis=1), excess / (np.abs(excess).max() or 1.0)
    weights = tree.class_weights[1:].reshape(-1, 2)
    contrasts = weights[:, ::-1] / weights.sum(axis=1, keepdims=True) * [1, -1]
    sums, squares = ((evidence[1:] * values).sum(axis=1).reshape(-1, 2) for values in (scaled, scaled**2))
    # White's score statistic, which is the number of outliers if they are alike and all on one side.
    witnesses = (contrasts * sums).sum(axis=1) ** 2 / (contrasts**2 * squares).sum(axis=1).clip(1e-300)
    factors = np.ones(tree.n_nodes)
    factors[tree.first_child >= 0] = ((witnesses - 1) / (MIN_WITNESSES - 1)).clip(0, 1)
    return native.damp_steps(tree.first_child, means, factors, min(means.min(), 0), max(means.max(), 0))
