"""Copies of rows in a table that is too large to sort, as far as a sample of it shows them.

If the sample has no copies, they are too few to matter, and the table is never hashed. Otherwise a row's hash gives
its fold, so that copies stay together wherever they lie. Each step here works alike on any division of the rows.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.copies import Copies, Counts, Hashes, design_effect, hash_columns, hash_groups
from fasttree.data.row_sets import RowSet, sum_by_class
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels.workers import Workers

SAMPLE_ROWS, MIN_CLASS_SAMPLE = 16_384, 512
N_RUNS = 65_536
UNEVEN_WEIGHT = 8.0  # in effective rows
FEW_ROWS, MAX_SORTED_ROWS, MAX_SORTED_CELLS = 50_000, 200_000, 4_000_000


def draw_sample(copies_by_class: Counts) -> Counts:
    """The numbers of as many copies from each class. They are drawn freely, since copies often lie side by side."""
    size, random = max(SAMPLE_ROWS // len(copies_by_class), MIN_CLASS_SAMPLE), np.random.RandomState(0)
    drawn, first = [], 0
    for n in copies_by_class.tolist():
        drawn.append(first + (np.arange(n) if n <= size else np.unique(random.randint(n, size=size, dtype=np.int64))))
        first += n
    return np.concatenate(drawn)


@dataclass(frozen=True)
class CopyEstimate:
    """In its methods, `groups` has the hash of each row of a part of the table, or is None without copies.

    `firsts` has, by class, the number of the part's first copy among the whole table's.
    """

    copies_by_class: Counts
    sizes: NDArray[np.float64]  # by class: the copies in the mean row's observation
    # The groups that are exceptions, in order of hash: chance explains them, or they must be truncated.
    listed: Hashes
    is_chance: NDArray[np.bool_]
    kept_shares: NDArray[np.float64]

    @classmethod
    def of_sample(cls, table: Table, sample: Targets, copies_by_class: Counts, workers: Workers) -> Self:
        hashes = hash_columns(table.columns, workers, sample.rows.order)
        found = Copies.find(table, sample, hashes)
        is_chance, kept = found.observations > 1, found.truncated().copies
        shares, bounds = np.where(is_chance, 1, kept / found.copies), found.class_bounds
        # Each other copy of a sampled row had the same chance to be drawn.
        others = sum_by_class(kept * (kept - 1.0) * ~is_chance, bounds) / sum_by_class(kept, bounds).clip(1)
        sizes = 1 + others * copies_by_class / sample.rows.copies_by_class.clip(1)
        keys = hash_groups(hashes, found.rows, sample.numbers)[found.starts[:-1]]
        listed = np.flatnonzero(is_chance | (shares < 1))
        listed = listed[keys[listed].argsort()]
        return cls(copies_by_class, sizes, keys[listed], is_chance[listed], shares[listed])

    @property
    def has_copies(self) -> bool:
        return bool(self.sizes.max() > 1) or self.truncates

    @property
    def truncates(self) -> bool:
        return bool((self.kept_shares < 1).any())

    def truncate(self, rows: RowSet, groups: Hashes, firsts: Counts) -> RowSet:
        shares, own = self._look_up(self.kept_shares, groups[rows.order], 1.0), rows.copies_by_class
        ends = rows.copies.cumsum() + (firsts - own.cumsum() + own)[rows.labels]
        return rows.with_copies((np.floor(ends * shares) - np.floor((ends - rows.copies) * shares)).astype(np.int64))

    def fold(
        self, rows: RowSet, groups: Hashes | None, firsts: Counts, index: int, n_folds: int
    ) -> tuple[RowSet, RowSet]:
        """The rows to train on and to hold out."""
        # A class's copies are held out in runs, at random. Even shares would make each fold mirror the others' noise.
        is_held, parts = np.random.RandomState(0).randint(n_folds, size=N_RUNS) == index, []
        for label, (start, stop) in enumerate(pairwise(rows.bounds.tolist())):
            first, run = int(firsts[label]), int(self.copies_by_class[label]) // N_RUNS + 1
            if rows.repeats is None:
                parts.append(
                    is_held[first // run : (first + stop - start) // run + 1].repeat(run)[first % run :][: stop - start]
                )
            else:
                runs, rests = np.divmod(first + np.append(0, rows.repeats[start:stop].cumsum()), run)
                parts.append(np.diff((is_held.cumsum() - is_held)[runs] * run + is_held[runs] * rests))
        held, copies = np.concatenate(parts), True if rows.repeats is None else rows.repeats
        if groups is not None:
            keys = groups[rows.order]
            by_hash = copies * (keys % np.uint64(n_folds) == index)
            held = np.where(self._look_up(self.is_chance, keys, False), held, by_hash)
        return rows.with_copies(~held if rows.repeats is None else copies - held), rows.with_copies(held)

    def _look_up(self, values: NDArray[Any], keys: Hashes, default: float) -> NDArray[Any]:
        if not len(self.listed):
            return np.full(len(keys), default, values.dtype)
        places = self.listed.searchsorted(keys).clip(max=len(self.listed) - 1)
        return np.where(self.listed[places] == keys, values[places], default)


def groups_by_row(hashes: Hashes, rows: RowSet, numbers: NDArray[np.float64] | None) -> Hashes:
    groups = np.zeros(len(hashes), np.uint64)
    groups[rows.order] = hash_groups(hashes, rows, numbers)
    return groups


@dataclass(frozen=True)
class SampledCopies:
    """Takes the place of `Copies`."""

    rows: RowSet
    estimate: CopyEstimate
    groups: Hashes | None

    @classmethod
    def find(cls, table: Table, targets: Targets, workers: Workers) -> Self:
        rows = targets.rows
        sample = replace(targets, rows=rows.take_copies(draw_sample(rows.copies_by_class)))
        estimate = CopyEstimate.of_sample(table, sample, rows.copies_by_class, workers)
        if not estimate.has_copies:
            return cls(rows, estimate, None)
        return cls(rows, estimate, groups_by_row(hash_columns(table.columns, workers), rows, targets.numbers))

    @property
    def observations_by_class(self) -> Counts:
        return np.ceil(self.rows.copies_by_class / self.estimate.sizes).astype(np.int64)

    def evidence(self, class_scales: NDArray[np.float64]) -> float:
        return 1 / design_effect(self.rows, class_scales, self.estimate.sizes)

    def heaviest(self, unit: float) -> float:
        """A guess, since a sample seldom shows it."""
        return UNEVEN_WEIGHT if self.estimate.has_copies or not self.rows.has_repeats else unit

    def truncated(self) -> Self:
        if self.groups is None or not self.estimate.truncates:
            return self
        return replace(self, rows=self.estimate.truncate(self.rows, self.groups, self._no_copies))

    def fold(self, index: int, n_folds: int) -> tuple[RowSet, RowSet]:
        return self.estimate.fold(self.rows, self.groups, self._no_copies, index, n_folds)

    @property
    def _no_copies(self) -> Counts:
        return np.zeros(len(self.rows.bounds) - 1, np.int64)


def can_sort(n_rows: int, n_columns: int) -> bool:
    """Whether a table is small enough to find its copies exactly, and for Dask to gather it."""
    return n_rows <= FEW_ROWS or (n_rows <= MAX_SORTED_ROWS and n_rows * n_columns <= MAX_SORTED_CELLS)


def find_copies(table: Table, targets: Targets, workers: Workers) -> Copies | SampledCopies:
    if can_sort(targets.rows.n_rows, table.schema.n_columns):
        return Copies.find(table, targets, hash_columns(table.columns, workers))
    return SampledCopies.find(table, targets, workers)
