"""Linear models in a tree's leaves."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.model.node_tests import Offsets, offsets_of


@dataclass(frozen=True)
class Term:
    """A column's number as the kernels hold it, or with `codes`, 1 for those categories and 0 for the others."""

    column: int
    codes: tuple[int, ...] | None
    fill: float  # the term's value where the column's is missing


class PackedEquations(NamedTuple):
    """What the kernel reads: just the terms in use. A category's has a flag for each code to one past its last."""

    columns: NDArray[np.int32]
    fills: NDArray[np.float64]
    flag_starts: Offsets
    flags: NDArray[np.uint8]
    intercepts: NDArray[np.float64]
    starts: Offsets
    term_indexes: NDArray[np.int32]
    coefficients: NDArray[np.float64]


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

    @cached_property
    def _packed(self) -> PackedEquations:
        is_used = np.bincount(self.term_indexes, minlength=len(self.terms)) > 0
        terms = [self.terms[index] for index in np.flatnonzero(is_used).tolist()]
        sizes = [0 if term.codes is None else max(term.codes, default=0) + 2 for term in terms]
        flag_starts = offsets_of(np.array(sizes, np.int64))
        flags = np.zeros(flag_starts[-1], np.uint8)
        for term, start in zip(terms, flag_starts.tolist(), strict=False):
            if term.codes:
                flags[start:][list(term.codes)] = 1
        return PackedEquations(
            np.array([term.column for term in terms], np.int32),
            np.array([term.fill for term in terms], np.float64),
            flag_starts,
            flags,
            np.ascontiguousarray(self.intercepts, np.float64),
            np.ascontiguousarray(self.starts, np.int64),
            (is_used.cumsum(dtype=np.int32) - 1)[self.term_indexes],
            np.ascontiguousarray(self.coefficients, np.float64),
        )

    def used_columns(self) -> list[int]:
        return self._packed.columns.tolist()

    def evaluate(self, columns: native.Columns, leaves: NDArray[np.intp], start: int) -> NDArray[np.float64]:
        """The predictions for the rows from `start`, which have reached these leaves."""
        return native.evaluate_equations(columns, self._packed, leaves, start)
