"""Samples and folds that keep each class's share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int32]


@dataclass(frozen=True)
class Strata:
    """Rows by class: class k is order[bounds[k]:bounds[k + 1]]. A numeric target has one class."""

    order: Rows
    bounds: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.order)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.bounds)

    @property
    def labels(self) -> NDArray[np.intp]:
        """By position in the order."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        """In random order, with two rows of each class if there is room, and otherwise one."""
        return self.order[self._draw(size, 2 if size >= 2 * len(self.counts) else 1, self.counts, rng)]

    def hold_out(self, size: int, rng: np.random.Generator) -> tuple[Self, Rows]:
        """The other rows, which keep each class, and a sample."""
        positions = self._draw(size, 0, self.counts - 1, rng)
        return self.without(np.sort(positions)), self.order[positions]

    def shuffled(self, rng: np.random.Generator) -> Self:
        parts = [rng.permutation(self.order[start:stop]) for start, stop in pairwise(self.bounds)]
        return type(self)(np.concatenate(parts), self.bounds)

    def split(self, is_held: NDArray[np.bool_]) -> tuple[Self, Rows]:
        """The rows to train on, and those that are held out. `is_held` is by row of the table."""
        positions = is_held[self.order].nonzero()[0]
        return self.without(positions), self.order[positions]

    def without(self, positions: NDArray[np.integer]) -> Self:
        return type(self)(np.delete(self.order, positions), self.bounds - positions.searchsorted(self.bounds))

    def _draw(self, size: int, least: int, most: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        sure = np.minimum(most, least)
        ends = (size * most / most.sum() - sure).clip(0).cumsum()
        more = np.diff(np.floor(ends * ((size - sure.sum()) / (ends[-1] or 1)) + 0.5), prepend=0).astype(np.int64)
        parts = [
            start + rng.choice(count, n, replace=False, shuffle=False)
            for start, count, n in zip(self.bounds, self.counts, np.minimum(sure + more, most), strict=False)
        ]
        return rng.permutation(np.concatenate(parts))
