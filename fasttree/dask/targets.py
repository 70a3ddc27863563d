"""The targets and weights of partitions, read as those of the whole table would be."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numpy.typing import NDArray

from fasttree.dask.rounds import Rounds, task
from fasttree.dask.rows import SpreadRows
from fasttree.data.outliers import Extremes
from fasttree.data.row_sets import RowSet
from fasttree.data.steps import Ruler, coarser_units
from fasttree.data.targets import Targets, encode_labels, group_rows, read_numbers, refuse_identifier
from fasttree.data.weights import WeightRange, find_class_scales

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

    def extremes(self, y: Any, weights: Any, start: int, mark: int, max_outliers: int) -> Extremes:
        rows, numbers = self._weigh(y, weights, start, mark)
        return Extremes.of(numbers, rows, max_outliers)

    def rows(self, y: Any, weights: Any, start: int, mark: int) -> RowSet:
        """Until a numeric target has a ruler, its steps are the bits of its numbers."""
        rows, numbers = self._weigh(y, weights, start, mark)
        if self.ruler is None:
            return rows if numbers is None else replace(rows, steps=numbers.view(np.int64))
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

    def weigh(self) -> Targets:
        """As data/targets.py and data/steps.py do for one table, but for the ruler."""
        [rows] = SpreadRows.of(self._rounds, self.row_sets())
        refuse_identifier(rows.copies_by_class)
        class_scales = find_class_scales(self.reading.class_weight, self.classes, rows.totals, rows.squared_units)
        if self.reading.is_numeric and not rows.has_repeats:
            self.reading, fine = replace(self.reading, n_fine_units=int(rows.totals[0])), rows.totals
            [rows] = SpreadRows.of(self._rounds, self.row_sets())
            class_scales = class_scales * (fine / rows.totals)
        return Targets(self.classes, rows, class_scales)

    def find_extremes(self, max_outliers: int) -> Extremes:
        return Extremes.join(self._rounds.run(self._on_parts(self.reading.extremes, max_outliers=max_outliers)))

    def measured(self, rows: SpreadRows, ruler: Ruler, reads_remainders: bool = False) -> SpreadRows:
        """All the rows, with their targets in the ruler's steps, or with what those leave out."""
        reading = replace(self.reading, ruler=ruler, reads_remainders=reads_remainders)
        return replace(rows, parts=self._on_parts(reading.rows), n_bits=ruler.n_bits)

    def _on_parts(self, read: Callable[..., Any], **settings: Any) -> list[Delayed]:
        parts = zip(self._parts, self._glances, strict=True)
        return [task(read, y, w, start=start, mark=glance.mark, **settings) for (y, w, start), glance in parts]
