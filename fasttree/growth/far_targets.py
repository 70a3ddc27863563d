"""Giving a tree back the targets that were held within limits while it was learned. See data/extremes.py."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.extremes import Extremes
from fasttree.data.row_sets import RowSet
from fasttree.data.steps import Ruler
from fasttree.data.table import Table
from fasttree.model.tree import Tree

Floats = NDArray[np.float64]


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


class FarTargets:
    def __init__(
        self, extremes: Extremes, ruler: Ruler, unit: float, take: Callable[[NDArray[np.int64]], tuple[Table, RowSet]]
    ) -> None:
        """`unit` is the weight of one, and `take` gives the rows of some copies."""
        held = extremes.numbers.clip(ruler.lowest, ruler.highest)
        far = np.flatnonzero(held != extremes.numbers)
        self._rows: list[int] = []
        if len(far):
            table, rows = take(extremes.copies[far])
            far = far if rows.repeats is None else far[rows.repeats.cumsum() - 1]
            self._columns, self._rows = table.columns, rows.order.tolist()
            self._weights = unit * (np.ones(len(far)) if rows.weights is None else rows.weights)
            self._held, self._true = held[far], extremes.numbers[far]

    def restore(self, tree: Tree) -> Tree:
        """The tree is in the target's own units."""
        if not self._rows:
            return tree
        assert tree.moments is not None
        members, parents = defaultdict(list), tree.parents()
        for index, row in enumerate(self._rows):
            node = tree.find_leaves(self._columns, row, row + 1)[0]
            while node >= 0:
                members[node].append(index)
                node = parents[node]
        moments, predictions = tree.moments.copy(), tree.predictions.copy()
        for node, own in members.items():
            shares = self._weights[own] / tree.class_weights[node, 0]
            moments[node] = _true_moments(moments[node], shares, self._held[own], self._true[own])
            predictions[node] = moments[node, 0] + (predictions[node] - tree.moments[node, 0])
        return replace(tree, moments=moments, predictions=predictions)
