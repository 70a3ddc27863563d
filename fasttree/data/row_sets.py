"""Weighted sets of a table's rows: all of them, folds and samples."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native


def sum_by_class(values: NDArray[Any], bounds: NDArray[np.int64]) -> NDArray[Any]:
    sums = np.zeros(len(bounds) - 1, values.dtype)
    is_present = bounds[1:] > bounds[:-1]
    sums[is_present] = np.add.reduceat(values, bounds[:-1][is_present])
    return sums


def draw_by_class(copies: NDArray[np.int64], n_rows: int, seed: int) -> NDArray[np.int64]:
    """The numbers of about n copies, in order, with each class in proportion."""
    starts, sizes = copies.cumsum() - copies, np.ceil(n_rows / int(copies.sum()) * copies).astype(np.int64)
    parts = zip(starts.tolist(), copies.tolist(), sizes.tolist(), strict=True)
    return np.concatenate([start + native.draw_units(n, size, seed + (start > 0)) for start, n, size in parts])


@dataclass(frozen=True)
class RowSet:
    """Rows grouped by class: class k is order[bounds[k]:bounds[k + 1]]."""

    order: NDArray[np.int32]
    bounds: NDArray[np.int64]
    weights: NDArray[np.int64] | None  # in whole units, by position in the order; None if all are 1
    has_repeats: bool  # whether a unit is one copy of a row, and not a step of fixed point
    steps: NDArray[np.int64] | None = None  # a numeric target, by row of the table; see data/steps.py
    n_bits: int = 0

    @property
    def totals(self) -> NDArray[np.int64]:
        """Units by class."""
        return np.diff(self.bounds) if self.weights is None else sum_by_class(self.weights, self.bounds)

    @property
    def squared_units(self) -> NDArray[Any]:
        """By class, as exact Python integers. Each copy of a row counts apart."""
        if self.weights is None or self.has_repeats:
            return self.totals.astype(object)
        # Units sum to 2**44 at most, so their products with 15-bit digits cannot overflow.
        digits = {shift: (self.weights >> shift) & 0x7FFF for shift in (0, 15, 30)}
        return np.sum([sum_by_class(d * self.weights, self.bounds).astype(object) << s for s, d in digits.items()], 0)

    @property
    def repeats(self) -> NDArray[np.int64] | None:
        return self.weights if self.has_repeats else None

    @property
    def copies(self) -> NDArray[np.int64]:
        """By position in the order."""
        return np.ones(len(self.order), np.int64) if self.repeats is None else self.repeats

    @property
    def labels(self) -> NDArray[np.intp]:
        """By position in the order."""
        return np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))

    @property
    def n_rows(self) -> int:
        """With repeats."""
        return len(self.order) if self.repeats is None else int(self.repeats.sum())

    @property
    def copies_by_class(self) -> NDArray[np.int64]:
        return self.totals if self.has_repeats else np.diff(self.bounds)

    def copies_by_row(self, n_table_rows: int) -> NDArray[np.int64] | None:
        """How many times each row of the table counts, or None if all count once."""
        if len(self.order) == n_table_rows and self.repeats is None:
            return None
        copies = np.zeros(n_table_rows, np.int64)
        copies[self.order] = 1 if self.repeats is None else self.repeats
        return copies

    def against_rest(self, target: int) -> "RowSet":
        """With two classes: all the other rows, and then those of one class or, for a numeric target, one step."""
        is_own = (self.labels if self.steps is None else self.steps[self.order]) == target
        positions, bounds = native.group_by_class(is_own.astype(np.intp), 2)
        return RowSet(
            self.order[positions], bounds, None if self.weights is None else self.weights[positions], self.has_repeats
        )

    def sample(self, n_rows: int, seed: int) -> Self:
        """About n rows, with each class in proportion."""
        return self.take_copies(draw_by_class(self.copies_by_class, n_rows, seed))

    def take_copies(self, numbers: NDArray[np.int64]) -> Self:
        """The rows of some copies, which are numbered along the order."""
        positions = numbers if self.repeats is None else self.repeats.cumsum().searchsorted(numbers, "right")
        return self.with_copies(np.bincount(positions, minlength=len(self.order)))

    def with_copies(self, copies: NDArray[Any]) -> Self:
        """With so many copies of the row at each position, and no more than it has. Without repeats, a mask will do."""
        kept = np.flatnonzero(copies)
        weights = None if self.weights is None else (copies if self.has_repeats else self.weights)[kept]
        return replace(self, order=self.order[kept], bounds=kept.searchsorted(self.bounds), weights=weights)
