"""Linear models in a tree's leaves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.model.node_tests import Offsets


@dataclass(frozen=True)
class Term:
    """A column's number as the kernels hold it, or with `codes`, 1 for those categories and 0 for the others."""

    column: int
    codes: tuple[int, ...] | None
    fill: float  # the term's value where the column's is missing


@dataclass(frozen=True)
class Equations:
    """Leaf i predicts intercepts[i], plus each of coefficients[starts[i]:starts[i + 1]] times its term, added in turn.

    Other nodes have no coefficients.
    """

    terms: tuple[Term, ...]
    intercepts: NDArray[np.float64]  # by node
    starts: Offsets
    term_indexes: NDArray[np.int32]  # by coefficient
    coefficients: NDArray[np.float64]
    # What stands for a missing value in each column that is filled in: a number, or a category's code.
    # It is for readers alone, since terms have their `fill` and conditions their `with_missing`.
    fills: dict[int, float]

    def used_columns(self) -> list[int]:
        return [self.terms[index].column for index in np.unique(self.term_indexes).tolist()]

    def evaluate(self, columns: native.Columns, leaves: NDArray[np.intp], start: int) -> NDArray[np.float64]:
        """The predictions for the rows from `start`, which have reached these leaves."""
        result = self.intercepts[leaves]
        for leaf in np.unique(leaves).tolist():
            rows = np.flatnonzero(leaves == leaf)
            for index in range(self.starts[leaf], self.starts[leaf + 1]):
                term = self.terms[self.term_indexes[index]]
                values = columns.take((start + rows).astype(np.int32), term.column, term.column + 1)[0]
                if term.codes is not None:
                    values = np.where(values == 0, np.nan, np.isin(values, term.codes))
                result[rows] += self.coefficients[index] * np.where(np.isnan(values), term.fill, values)
        return result
