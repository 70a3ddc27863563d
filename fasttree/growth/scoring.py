"""What a node's totals mean: units of weight by class, or the moments of a numeric target."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

Totals = NDArray[np.int64]  # by node

BITS_A_VARIANCE = 0.7213475204444817  # 1 / (2 ln 2): what a row gains if a small share of its variance is explained


@dataclass(frozen=True)
class Scoring:
    class_scales: NDArray[np.float64]
    has_repeats: bool
    rows_per_unit: float
    least_rows: float  # on each side of a test; 0 lets any row stand alone, however light
    n_bits: int = 0  # of a numeric target's steps
    evidence: float = 1.0  # the share of the rows that are not copies; the class scales allow for it

    is_numeric: ClassVar[bool] = False
    plain_criteria: ClassVar[tuple[str, str]] = ("gini", "entropy")

    @classmethod
    def of(cls, targets: Targets, least_rows: int) -> Self:
        rows = targets.rows
        least = least_rows if least_rows > 1 else 0
        return cls(targets.class_scales, rows.has_repeats, rows.n_rows / int(rows.totals.sum()), least, rows.n_bits)

    def discounted(self, evidence: float) -> Self:
        return replace(self, class_scales=self.class_scales * evidence, evidence=evidence)

    def units(self, totals: Totals) -> NDArray[np.int64]:
        return totals.sum(axis=1)

    def weights(self, totals: Totals) -> NDArray[np.float64]:
        """By node and class, in effective rows."""
        return totals[:, : len(self.class_scales)] * self.class_scales

    def is_mixed(self, totals: Totals) -> NDArray[np.bool_]:
        return totals.max(axis=1) < totals.sum(axis=1)

    def impurities(self, totals: Totals) -> tuple[NDArray[np.float64], NDArray[np.float64] | float]:
        """The most bits that a test of each node can gain, and the impurity that one of those bits stands for."""
        return native.entropies(self.weights(totals)), 1.0

    def extra_classes(self, totals: Totals) -> NDArray[np.int64]:
        """Those that each node has, past two."""
        return (np.count_nonzero(totals[:, : len(self.class_scales)], axis=1) - 2).clip(0)

    def tree_of(self, is_split: NDArray[np.bool_], tests: NodeTests, n_rows: NDArray[np.int64], totals: Totals) -> Tree:
        return Tree.from_splits(is_split, tests, n_rows, self.weights(totals))


@dataclass(frozen=True)
class NumericScoring(Scoring):
    """Its trees are in steps, and their impurity is the squared error."""

    is_numeric = True
    plain_criteria = ("squared_error", "squared_error")

    def units(self, totals: Totals) -> NDArray[np.int64]:
        return totals[:, 0]

    def is_mixed(self, totals: Totals) -> NDArray[np.bool_]:
        return native.means_and_variances(totals, self.n_bits)[:, 1] > 0

    def impurities(self, totals: Totals) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        variances = native.means_and_variances(totals, self.n_bits)[:, 1].clip(1e-100)
        return BITS_A_VARIANCE * self.weights(totals)[:, 0], variances / BITS_A_VARIANCE

    def tree_of(self, is_split: NDArray[np.bool_], tests: NodeTests, n_rows: NDArray[np.int64], totals: Totals) -> Tree:
        moments = native.means_and_variances(totals, self.n_bits)
        np.sqrt(moments[:, 1], out=moments[:, 1])
        return replace(super().tree_of(is_split, tests, n_rows, totals), moments=moments, predictions=moments[:, 0])
