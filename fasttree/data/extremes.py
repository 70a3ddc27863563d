"""A numeric target's lowest and highest rows, and whether a few lie far from all the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet

MOST_FAR_ROWS = 8  # at each end. More are a group that a tree should learn about
ROWS_A_FAR_ROW, LEAST_ROWS = 100, 20
GAP = 4  # that sets a target apart, in ranges of the others
# The ranges beyond the others at which it is held. Validation needs its error to be like theirs.
# Without validation, it need only leave them enough of the bits.
PRUNED_MARGIN, UNPRUNED_MARGIN = 1.0, 2.0**14
SAMPLE = 4096


def _highest(numbers: NDArray[np.float64], n: int) -> NDArray[np.intp]:
    """The positions of the n highest. A sample's bound spares most of the sorting."""
    step = max(len(numbers) // SAMPLE, 1)
    found = step * numbers[::step].argsort()[-n:]
    found = np.union1d(found, np.flatnonzero(numbers > numbers[found[0]]))
    return found[numbers[found].argsort()[-n:]]


@dataclass(frozen=True)
class Extremes:
    """By copy of a row, in the row order."""

    numbers: NDArray[np.float64]
    copies: NDArray[np.int64]  # their numbers along that order
    n_copies: int  # of all rows

    @classmethod
    def of(cls, numbers: NDArray[np.float64], rows: RowSet) -> Self:
        """`numbers` are by row of the table."""
        if not len(rows.order):
            return cls(np.empty(0), np.empty(0, np.int64), 0)
        numbers, n = numbers if len(rows.order) == len(numbers) else numbers[rows.order], MOST_FAR_ROWS + 1
        copies = positions = np.union1d(_highest(numbers, n), _highest(-numbers, n))
        if rows.repeats is not None:
            ends, sizes = rows.repeats.cumsum()[positions], rows.repeats[positions].clip(max=n)
            copies = np.concatenate([np.arange(end - size, end) for end, size in zip(ends, sizes, strict=True)])
            positions = positions.repeat(sizes)
        return cls(numbers[positions], copies, rows.n_rows)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        ends = np.cumsum([part.n_copies for part in parts])
        copies = [part.copies + end - part.n_copies for part, end in zip(parts, ends, strict=True)]
        return cls(np.concatenate([part.numbers for part in parts]), np.concatenate(copies), int(ends[-1]))

    def limits(self, prunes: bool) -> tuple[float, float]:
        """The lowest and highest target that a tree should learn from."""
        n_far = min(max(self.n_copies // ROWS_A_FAR_ROW, 1), MOST_FAR_ROWS) * (self.n_copies >= LEAST_ROWS)
        in_order = np.sort(self.numbers)
        lows, highs = in_order[: n_far + 1, None], in_order[::-1][: n_far + 1]
        with np.errstate(over="ignore"):
            ranges = highs - lows  # by how many are set apart below, and above
            is_apart = ranges > 0
            is_apart[1:] &= np.diff(lows, axis=0) > GAP * ranges[1:]
            is_apart[:, 1:] &= -np.diff(highs) > GAP * ranges[:, 1:]
            below, above = np.unravel_index(np.where(is_apart, ranges, np.inf).argmin(), ranges.shape)
            margin = ranges[below, above] * (PRUNED_MARGIN if prunes else UNPRUNED_MARGIN)
            return float(max(lows[below, 0] - margin, in_order[0])), float(min(highs[above] + margin, in_order[-1]))
