"""Copies of rows across partitions, found and dealt into folds as data/sampled_copies.py does for one table."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from dask.delayed import Delayed

from fasttree.dask.building import gather
from fasttree.dask.raw import RawTable
from fasttree.dask.rounds import Rounds, task
from fasttree.dask.rows import SpreadRows
from fasttree.data.copies import Hashes
from fasttree.data.row_sets import RowSet
from fasttree.data.sampled_copies import CopyEstimate, SampledCopies, draw_sample, groups_by_row
from fasttree.data.targets import Targets
from fasttree.kernels.workers import Workers


def _numbers_of(rows: RowSet) -> Any:
    """Until a numeric target has a ruler, its steps are the bits of its numbers."""
    return None if rows.steps is None else rows.steps.view(np.float64)


def _groups(rows: RowSet, *hashes: Hashes) -> Hashes:
    return groups_by_row(np.sum(hashes, axis=0), rows, _numbers_of(rows))


@dataclass(frozen=True)
class SpreadCopies(SampledCopies):
    rows: SpreadRows
    groups: Any  # by partition: its kept hashes, or None
    rounds: Rounds

    @classmethod
    def of_partitions(cls, raw: RawTable, targets: Targets, rounds: Rounds, workers: Workers) -> Self:
        rows = targets.rows
        assert isinstance(rows, SpreadRows)
        table, sample = gather(raw, rows, draw_sample(rows.copies_by_class), rounds)
        sampled = replace(targets, rows=sample, numbers=_numbers_of(sample))
        estimate = CopyEstimate.of_sample(table, sampled, rows.copies_by_class, workers)
        if not estimate.has_copies:
            return cls(rows, estimate, [None] * len(rows.parts), rounds)
        groups = [
            task(_groups, part, *(raw.read("hash", index, group) for group in range(len(raw.groups))))
            for index, part in enumerate(rows.parts)
        ]
        return cls(rows, estimate, rounds.keep(groups), rounds)

    def truncated(self) -> Self:
        if not self.estimate.truncates:
            return self
        return replace(self, rows=SpreadRows.of(self.rounds, self._on_parts(self.estimate.truncate))[0])

    def fold(self, index: int, n_folds: int) -> tuple[RowSet, RowSet]:
        pairs = self._on_parts(self.estimate.fold, index=index, n_folds=n_folds)
        training, held = SpreadRows.of(
            self.rounds, *([task(_pick, pair, side=side) for pair in pairs] for side in (0, 1))
        )
        return training, held

    def _on_parts(self, method: Any, **settings: Any) -> list[Delayed]:
        parts = zip(self.rows.parts, self.groups, self.rows.firsts, strict=True)
        return [task(method, rows, groups, firsts=firsts, **settings) for rows, groups, firsts in parts]


def _pick(pair: tuple[RowSet, RowSet], side: int) -> RowSet:
    return pair[side]
