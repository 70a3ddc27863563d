"""Each column's bins, and the table as a matrix of their codes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.data.schema import Kind
from fasttree.data.table import Table
from fasttree.kernels import native
from fasttree.kernels.workers import Workers

SAMPLE_ROWS_A_BIN = 32  # enough, since chosen thresholds are then placed on the raw values
LEAST_SAMPLE = 8192
COLUMNS_AT_ONCE = 16
ROWS_AT_ONCE = 512  # each task first prepares every column, which takes about as long as binning so many
CACHED_CODES = 1 << 20
SPARSE_RATIO = 16  # cells for each one stored, past which rows list their bins

_DECIMAL, _WHOLE, _MICROSECONDS, _CATEGORY = range(len(native.VALUE_KINDS))


@dataclass(frozen=True)
class Bins:
    """Code c of column j is at offsets[j] + c in the flat arrays. See kernels/edges.pyx."""

    offsets: NDArray[np.int64]
    edges: NDArray[np.float64]
    only_values: NDArray[np.float64]
    kinds: NDArray[np.uint8]  # indexes into native.VALUE_KINDS


def rows_for_bins(max_bins: int) -> int:
    return max(LEAST_SAMPLE, SAMPLE_ROWS_A_BIN * max_bins)


def find_bins(table: Table, training: RowSet, max_bins: int, seed: int, workers: Workers) -> Bins:
    rows = native.draw(training.order, training.repeats, rows_for_bins(max_bins), seed)
    return bins_of_sample(table, rows, len(rows) == training.n_rows, max_bins, workers)


def bins_of_sample(table: Table, rows: NDArray[np.int32], is_everything: bool, max_bins: int, workers: Workers) -> Bins:
    kinds = np.empty(table.schema.n_columns, np.uint8)

    def find(start: int, stop: int) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        found = []
        for first in range(start, stop, COLUMNS_AT_ONCE):
            part = slice(first, min(first + COLUMNS_AT_ONCE, stop))
            samples = table.columns.take(rows, part.start, part.stop)
            samples.sort()
            kinds[part] = np.where((samples > np.floor(samples)).any(axis=1), _DECIMAL, _WHOLE)
            is_integer = table.holds_integers[part].view(np.uint8)
            found += native.find_edges(samples, max_bins, is_everything, is_integer)
        return found

    columns = [column for part in workers.share_evenly(find, len(kinds), 20 * len(rows)) for column in part]
    for column, kind in table.schema.kinds.items():
        if kind is Kind.CATEGORY:
            kinds[column] = _CATEGORY
            codes = np.arange(len(table.schema.categories[column].labels) + 1.0)
            columns[column] = codes, codes
        elif kind is not Kind.BOOLEAN:
            kinds[column] = _MICROSECONDS
    edges, only_values = zip(*columns, strict=True)
    offsets = np.cumsum([0, *map(len, edges)], dtype=np.int64)
    return Bins(offsets, np.concatenate(edges), np.concatenate(only_values), kinds)


def bin_table(table: Table, bins: Bins, workers: Workers) -> native.Binned:
    n_rows, n_columns = table.columns.n_rows, table.columns.n_columns
    is_sparse = n_rows * n_columns > max(CACHED_CODES, SPARSE_RATIO * table.columns.n_cells)
    if is_sparse and np.asarray(table.columns.layouts)[:, 3].all() and bins.offsets[-1] < 2**31:
        binned = native.Binned(table.columns, bins, False, is_sparse=True)
        native.bin_sparse(binned)
        return binned
    # A second copy of the codes is kept only where both together are small beside the input.
    keeps_transpose = n_rows * n_columns > CACHED_CODES and table.columns.n_bytes >= 3 * n_rows * n_columns
    binned = native.Binned(table.columns, bins, keeps_transpose)
    workers.share_evenly(
        lambda start, stop: native.bin_rows(binned, start * ROWS_AT_ONCE, min(stop * ROWS_AT_ONCE, n_rows)),
        -(-n_rows // ROWS_AT_ONCE),
        2 * n_columns * min(ROWS_AT_ONCE, n_rows),
    )
    return binned
