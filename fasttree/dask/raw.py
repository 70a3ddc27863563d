"""Reading raw values from partitions: all of them to find their codes, and later just the few that are wanted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from fasttree.dask.partitions import Partitions
from fasttree.dask.rounds import task
from fasttree.dask.targets import check_mark, checked_rows
from fasttree.data.bins import Bins
from fasttree.data.row_sets import RowSet
from fasttree.data.schema import Schema
from fasttree.data.sources import layout_of, open_source
from fasttree.data.table import Table, match_table
from fasttree.kernels import native

CELLS_AT_ONCE = 1 << 23  # where columns can be read apart

RowsByColumn = dict[int, NDArray[np.int32]]
ValuesByColumn = dict[int, NDArray[np.float64]]

_ZERO = np.zeros(1)


def sparse_columns(n_rows: int, n_columns: int, known: dict[int, tuple[Any, Any]]) -> native.Columns:
    """A table that has, for some columns, the values of some rows in order. All its other values are 0."""
    layouts = np.tile(layout_of(np.broadcast_to(_ZERO, 2)), (n_columns, 1))
    for column, (rows, values) in known.items():
        layouts[column] = *layout_of(values)[:3], rows.ctypes.data, len(rows)
    return native.Columns(layouts, n_rows, known)


@dataclass(frozen=True)
class Block:
    """Some neighbouring columns of one partition."""

    columns: range
    n_rows: int
    mark: int | None = None

    def sample(self, data: Any, schema: Schema, rows: RowSet) -> tuple[NDArray[np.float64], NDArray[np.bool_], int]:
        """The rows' values by column, which columns hold integers, and the block's mark."""
        table, mark = self._open(data, schema)
        return table.columns.take(rows.order, 0, len(self.columns)), table.holds_integers, mark

    def bin(self, data: Any, schema: Schema, bins: Bins) -> NDArray[np.unsignedinteger]:
        start, stop = self.columns.start, self.columns.stop
        flat = slice(bins.offsets[start], bins.offsets[stop])
        offsets = bins.offsets[start : stop + 1] - flat.start
        own = Bins(offsets, bins.edges[flat], bins.only_values[flat], bins.kinds[start:stop])
        binned = native.Binned(self._open(data, schema)[0].columns, own, False)
        native.bin_rows(binned, 0, self.n_rows)
        return binned.codes

    def hash(self, data: Any, schema: Schema) -> NDArray[np.uint64]:
        rows = np.arange(self.n_rows, dtype=np.int32)
        return native.hash_rows(self._open(data, schema)[0].columns, rows, self.columns.start)

    def take(self, data: Any, schema: Schema, wanted: RowsByColumn, first_row: int) -> ValuesByColumn:
        """`wanted` numbers the block's rows from `first_row`."""
        columns, values = self._open(data, schema)[0].columns, {}
        for column, rows in wanted.items():
            if column in self.columns:
                start, stop = rows.searchsorted([first_row, first_row + self.n_rows])
                position = column - self.columns.start
                values[column] = columns.take(rows[start:stop] - np.int32(first_row), position, position + 1)[0]
        return values

    def _open(self, data: Any, schema: Schema) -> tuple[Table, int]:
        start, stop = self.columns.start, self.columns.stop
        check_mark(np.array(len(data)), check_mark(np.array(self.n_rows), None, "X"), "X")
        own = Schema(
            len(self.columns),
            schema.names and schema.names[start:stop],
            {column - start: kind for column, kind in schema.kinds.items() if column in self.columns},
            {column - start: found for column, found in schema.categories.items() if column in self.columns},
        )
        table = match_table(open_source(data), own, np.arange(own.n_columns), "the first partition")
        return table, check_mark(table.columns.take(checked_rows(self.n_rows), 0, own.n_columns), self.mark, "X")


class RawTable:
    """Partitions with rows, numbered from 0, in groups of columns."""

    def __init__(
        self, X: Partitions, kept: list[int], lengths: list[int], schema: Schema, held_schema: Delayed
    ) -> None:
        self.schema, self.lengths = schema, lengths
        self._X, self._kept, self._held_schema = X, kept, held_schema
        n_columns = schema.n_columns
        width = max(CELLS_AT_ONCE // max(lengths), 1) if X.reads_columns_apart else n_columns
        self.groups = [range(start, min(start + width, n_columns)) for start in range(0, n_columns, width)]
        self._blocks = [[Block(group, n_rows) for group in self.groups] for n_rows in lengths]

    def read(self, method: str, partition: int, group: int, *inputs: Delayed, **settings: Any) -> Delayed:
        """The result of one of Block's methods."""
        data = self._X.read(tuple(self.groups[group]) if len(self.groups) > 1 else None)[self._kept[partition]]
        return task(getattr(self._blocks[partition][group], method), data, self._held_schema, *inputs, **settings)

    def expect(self, partition: int, group: int, mark: int) -> None:
        self._blocks[partition][group] = replace(self._blocks[partition][group], mark=mark)
