"""Sets of rows that lie in partitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from fasttree.dask.rounds import Rounds, task
from fasttree.data.row_sets import RowSet


def _sum_up(rows: RowSet) -> tuple[Any, ...]:
    return rows.totals, rows.squared_units, rows.copies_by_class, rows.has_repeats, rows.n_bits


@dataclass(frozen=True, eq=False)
class SpreadRows(RowSet):
    """Stands for the RowSets that `parts` compute, one for each partition, and holds no rows itself."""

    parts: Sequence[Delayed] = ()
    units: Any = None  # by class
    squares: Any = None  # by class
    part_copies: Any = None  # by partition and class

    @classmethod
    def of(cls, rounds: Rounds, *sets: Sequence[Delayed]) -> list[Self]:
        """Each set has a task for each partition. They are summed up in one round."""
        results, found = iter(rounds.run(task(_sum_up, part) for parts in sets for part in parts)), []
        for parts in sets:
            units, squares, copies, has_repeats, n_bits = zip(*(next(results) for _ in parts), strict=True)
            none = np.empty(0, np.int32), np.zeros(len(units[0]) + 1, np.int64), None
            sums = np.sum(units, axis=0), np.sum(squares, axis=0), np.array(copies)
            found.append(cls(*none, has_repeats[0], None, n_bits[0], parts, *sums))
        return found

    @property
    def totals(self) -> NDArray[np.int64]:
        return self.units

    @property
    def squared_units(self) -> NDArray[Any]:
        return self.squares

    @property
    def copies_by_class(self) -> NDArray[np.int64]:
        return self.part_copies.sum(axis=0)

    @property
    def n_rows(self) -> int:
        return int(self.part_copies.sum())

    @property
    def firsts(self) -> NDArray[np.int64]:
        """By partition and class: the copies of that class in the partitions before."""
        return self.part_copies.cumsum(axis=0) - self.part_copies

    def against_rest(self, target: int) -> RowSet:
        """Just for growing a tree, since it is not summed up."""
        parts = [task(RowSet.against_rest, part, target=target) for part in self.parts]
        return SpreadRows(self.order, self.bounds, None, self.has_repeats, parts=parts)
