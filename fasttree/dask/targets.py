"""The targets and weights of partitions, read as those of the whole table would be."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numpy.typing import NDArray

from fasttree.dask.rounds import Rounds, task
from fasttree.data.extremes import Extremes
from fasttree.data.row_sets import RowSet
from fasttree.data.steps import Ruler, coarser_units
from fasttree.data.targets import Targets, encode_labels, group_rows, read_numbers, refuse_identifier
from fasttree.data.weights import WeightRange, find_class_scales, squared_units

N_CHECKED_ROWS = 64


def check_mark(values: Any, expected: int | None, name: str) -> int:
    """A mark of some of a partition's values, which must be the same at each reading."""
    mark = zlib.crc32(values.tobytes())
    if expected not in (None, mark):
        raise ValueError(f"{name} has other rows each time that Dask computes it. Call persist() on it first.")
    return mark


def checked_rows(n_rows: int) -> NDArray[np.int32]:
    return np.linspace(0, n_rows - 1, N_CHECKED_ROWS).astype(np.int32)


class Glance(NamedTuple):
    """What a partition shows by itself."""

    classes: NDArray[Any]
    weight_range: WeightRange
    mark: int


@dataclass(frozen=True)
class Reading:
    """How to read a partition. The later fields are filled in as the whole table becomes known."""

    is_numeric: bool
    class_weight: Any
    classes: NDArray[Any] | None = None
    weight_range: WeightRange | None = None
    n_fine_units: int = 0  # set if relative weights must be made coarser
    ruler: Ruler | None = None
    reads_remainders: bool = False

    def glance(self, y: Any, weights: Any, start: int) -> Glance:
        classes, _, (order, _, given), mark = self._read(y, weights, start, None)
        return Glance(classes, WeightRange.of(given, len(order)), mark)

    def sum_up(self, y: Any, weights: Any, start: int, mark: int) -> tuple[Any, ...]:
        """By class, the units, their squares and the copies, and then a numeric target's extremes."""
        rows, numbers = self._weigh(y, weights, start, mark)
        extremes = None if numbers is None else Extremes.of(numbers, rows)
        return rows.totals, squared_units(rows), rows.copies_by_class, extremes

    def rows(self, y: Any, weights: Any, start: int, mark: int) -> RowSet:
        rows, numbers = self._weigh(y, weights, start, mark)
        if self.ruler is None:
            return rows
        measure = self.ruler.to_remainders if self.reads_remainders else self.ruler.to_steps
        return replace(rows, steps=measure(numbers), n_bits=self.ruler.n_bits)

    def _weigh(self, y: Any, weights: Any, start: int, mark: int) -> tuple[RowSet, Any]:
        assert self.weight_range is not None
        _, numbers, (order, bounds, given), _ = self._read(y, weights, start, mark)
        units = self.weight_range.to_units(given)
        if self.n_fine_units and units is not None:
            units = coarser_units(units, self.n_fine_units, self.weight_range.n_rows)
        return RowSet(order, bounds, units, self.weight_range.has_repeats), numbers

    def _read(self, y: Any, weights: Any, start: int, mark: int | None) -> tuple[Any, ...]:
        try:
            if self.is_numeric:
                classes, labels, numbers = np.zeros(1), np.zeros(len(y), np.intp), read_numbers(y, len(y))
            else:
                (classes, labels), numbers = encode_labels(y, len(y)), None
            checked = (labels if numbers is None else numbers)[checked_rows(len(y))]
            if self.classes is not None:
                check_mark(checked, mark, "y")
                classes, labels = self.classes, self.classes.searchsorted(classes).take(labels)
            return (
                classes,
                numbers,
                group_rows(classes, labels, weights, self.class_weight),
                check_mark(checked, None, "y"),
            )
        except ValueError as error:
            if not start or " in row " not in str(error):
                raise
            raise ValueError(f"In the partition that starts at row {start:,}: {error}") from None


@dataclass(frozen=True)
class SpreadRows(RowSet):
    """Stands for all the rows of the partitions, and holds none."""

    units_by_class: Any = None
    copies: Any = None  # by partition and class

    @property
    def totals(self) -> NDArray[np.int64]:
        return self.units_by_class

    @property
    def n_rows(self) -> int:
        return int(self.copies.sum())


class SpreadTargets:
    def __init__(self, parts: list[tuple[Delayed, Any, int]], reading: Reading, rounds: Rounds) -> None:
        """Each part has its targets, its weights, and the number of its first row."""
        self._parts, self._rounds = parts, rounds
        self._glances: list[Glance] = rounds.run(task(reading.glance, y, w, start=start) for y, w, start in parts)
        found = np.concatenate([glance.classes.astype(object) for glance in self._glances])
        dtypes = [glance.classes.dtype for glance in self._glances]
        self.classes = encode_labels(pd.Series(found), len(found))[0].astype(np.result_type(*dtypes))
        self.weight_range = WeightRange.join([glance.weight_range for glance in self._glances])
        self.reading = replace(reading, classes=self.classes, weight_range=self.weight_range)

    def row_sets(self) -> list[Delayed]:
        return self._on_parts(self.reading.rows)

    def weigh(self, prunes: bool) -> tuple[Targets, Extremes | None]:
        """Finish the reading, as data/targets.py and data/steps.py do for one table."""
        totals, squares, copies, ends = self._sum_up()
        refuse_identifier(copies.sum(axis=0))
        class_scales = find_class_scales(self.reading.class_weight, self.classes, totals, squares)
        has_repeats, n_bits, extremes = self.weight_range.has_repeats, 0, None
        if self.reading.is_numeric:
            if not has_repeats:
                self.reading = replace(self.reading, n_fine_units=int(totals[0]))
                fine, totals = totals, self._sum_up()[0]
                class_scales = class_scales * (fine / totals)
            extremes = Extremes.join(ends)
            ruler = Ruler.spanning(*extremes.limits(prunes), int(totals[0]))
            self.reading, n_bits = replace(self.reading, ruler=ruler), ruler.n_bits
        none = np.empty(0, np.int32), np.zeros(len(totals) + 1, np.int64), None
        rows = SpreadRows(*none, has_repeats, None, n_bits, totals, copies)
        return Targets(self.classes, rows, class_scales), extremes

    def _sum_up(self) -> tuple[NDArray[np.int64], NDArray[Any], NDArray[np.int64], Sequence[Extremes]]:
        totals, squares, copies, ends = zip(*self._rounds.run(self._on_parts(self.reading.sum_up)), strict=True)
        return np.sum(totals, axis=0), np.sum(squares, axis=0), np.array(copies), ends

    def _on_parts(self, read: Callable[..., Any]) -> list[Delayed]:
        parts = zip(self._parts, self._glances, strict=True)
        return [task(read, y, w, start=start, mark=glance.mark) for (y, w, start), glance in parts]
