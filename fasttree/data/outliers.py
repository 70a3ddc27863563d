"""A numeric target's lowest and highest rows, and the limits at which they are winsorised while a tree is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.data.steps import Ruler

# At each end: a hundredth of the observations, from 1 to 8. More are a group that a tree should learn about.
MAX_OUTLIERS, ROWS_AN_OUTLIER, MIN_ROWS = 8, 100, 20
# How far beyond the other targets the limits lie, in their range. Validation needs an outlier's error to be like
# theirs. Without validation, it need only leave them enough of the bits.
PRUNED_MARGIN, UNPRUNED_MARGIN = 1.0, 2.0**14
SAMPLE = 4096


def max_outliers(n_copies: int, n_observations: int) -> int:
    """At each end, in copies."""
    if n_observations < MIN_ROWS:
        return 0
    return min(max(n_observations // ROWS_AN_OUTLIER, 1), MAX_OUTLIERS) * n_copies // n_observations


def _highest(numbers: NDArray[np.float64], n: int) -> NDArray[np.intp]:
    """The positions of the n highest. A sample's bound spares most of the sorting."""
    step = max(len(numbers) // max(SAMPLE, n), 1)
    found = step * numbers[::step].argsort()[-n:]
    found = np.union1d(found, np.flatnonzero(numbers > numbers[found[0]]))
    return found[numbers[found].argsort()[-n:]]


@dataclass(frozen=True)
class Extremes:
    """Each array is by row, in the row order."""

    numbers: NDArray[np.float64]
    firsts: NDArray[np.int64]  # the number of its first copy along that order
    copies: NDArray[np.int64]
    n_copies: int  # of all rows
    max_outliers: int

    @classmethod
    def of(cls, numbers: NDArray[np.float64], rows: RowSet, max_outliers: int) -> Self:
        """`numbers` are by row of the table."""
        numbers, positions = numbers[rows.order], np.empty(0, np.intp)
        if len(numbers):
            positions = np.union1d(_highest(numbers, max_outliers + 1), _highest(-numbers, max_outliers + 1))
        if rows.repeats is None:
            return cls(numbers[positions], positions, np.ones_like(positions), rows.n_rows, max_outliers)
        firsts = rows.repeats.cumsum() - rows.repeats
        return cls(numbers[positions], firsts[positions], rows.repeats[positions], rows.n_rows, max_outliers)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        ends = np.cumsum([part.n_copies for part in parts])
        firsts = np.concatenate([part.firsts + end - part.n_copies for part, end in zip(parts, ends, strict=True)])
        numbers, copies = (np.concatenate([getattr(part, name) for part in parts]) for name in ("numbers", "copies"))
        return cls(numbers, firsts, copies, int(ends[-1]), parts[0].max_outliers)

    def limits(self, prunes: bool) -> tuple[float, float]:
        """The lowest and highest target that a tree should learn from."""
        order = self.numbers.argsort()
        # Fewer are set apart if all the other targets would be the same.
        depths = np.linspace(0, self.max_outliers, MAX_OUTLIERS + 1)
        lows, highs = (
            self.numbers[way][self.copies[way].cumsum().searchsorted(depths, "right")] for way in (order, order[::-1])
        )
        depth = max(int((lows < highs).sum()) - 1, 0)
        with np.errstate(over="ignore"):
            margin = (highs[depth] - lows[depth]) * (PRUNED_MARGIN if prunes else UNPRUNED_MARGIN)
            return float(max(lows[depth] - margin, lows[0])), float(min(highs[depth] + margin, highs[0]))

    def steps_of_outliers(self, ruler: Ruler) -> list[int]:
        """Of each limit at which several are held."""
        ends = [(ruler.lowest, self.numbers < ruler.lowest), (ruler.highest, self.numbers > ruler.highest)]
        return ruler.to_steps(np.array([limit for limit, beyond in ends if self.copies[beyond].sum() > 2])).tolist()
