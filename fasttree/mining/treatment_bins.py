"""TAR3's bins of each column, as rows of bits."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind
from fasttree.data.table import Table
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import Condition, offsets_of

MOST_BIT_BYTES = 2**32
MOST_RANGES = 5_000_000


@dataclass(frozen=True)
class ColumnBins:
    """A category column has a bin for each of `codes`. Any other has one more bin than it has gaps between values."""

    column: int
    codes: NDArray[np.intp] | None
    gaps: list[tuple[float, float]]
    value_kind: str  # one of native.VALUE_KINDS

    def __len__(self) -> int:
        return len(self.gaps) + 1 if self.codes is None else len(self.codes)

    def conditions(self, first: int, last: int) -> list[Condition]:
        """What the rows of bins first to last meet, and no others."""
        if self.codes is not None:
            return [Condition(self.column, 0.0, (int(self.codes[first]),), False, False)]
        kind = native.VALUE_KINDS.index(self.value_kind)
        limits = [(self.gaps[gap], gap < first) for gap in (first - 1, last) if 0 <= gap < len(self.gaps)]
        found = [(native.round_threshold(*gap, kind), is_lower) for gap, is_lower in limits] or [(math.inf, False)]
        return [Condition(self.column, threshold, None, is_lower, False) for threshold, is_lower in found]


@dataclass(frozen=True)
class TreatmentBins:
    """What kernels/mining/treatments.pyx reads. Column i has the bins from column_starts[i] to the next."""

    columns: list[ColumnBins]
    column_starts: NDArray[np.int64]
    joins: NDArray[np.uint8]
    word_starts: NDArray[np.int64]  # by class
    everyone: NDArray[np.uint64]
    bits: NDArray[np.uint64]

    def conditions(self, first: int, last: int) -> list[Condition]:
        position = int(self.column_starts.searchsorted(first, "right")) - 1
        start = int(self.column_starts[position])
        return self.columns[position].conditions(first - start, last - start)

    def count_classes(self, ranges: list[tuple[int, int]]) -> NDArray[np.int64]:
        selected = self.everyone.copy()
        for first, last in ranges:
            selected &= np.bitwise_or.reduce(self.bits[first : last + 1])
        return np.add.reduceat(np.unpackbits(selected.view(np.uint8)), 64 * self.word_starts[:-1], dtype=np.int64)


def equal_frequency_gaps(known: NDArray[np.float64], n_bins: int) -> list[tuple[float, float]]:
    """The last value of each bin and the first of the next, for sorted values. Heavy ties can leave fewer bins."""
    n_bins = min(n_bins, 1 + int(np.count_nonzero(known[1:] != known[:-1])))
    gaps: list[tuple[float, float]] = []
    at, step = 0, len(known) // n_bins
    for n_left in range(n_bins - 1, 0, -1):
        edge, at = known[at], at + step
        if at < len(known) and known[at] == edge:
            at = int(known.searchsorted(edge, "right"))
            step = max((len(known) - at) // n_left, 1)
        if at >= len(known):
            break
        gaps.append((float(known[known.searchsorted(known[at]) - 1]), float(known[at])))
    return gaps


def _pack(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(flags, bitorder="little").view(np.uint64)


class _Binner:
    """Lays rows out by class, with each class padded to whole words."""

    def __init__(self, table: Table, classes: NDArray[np.intp], n_bins: int, least_counts: tuple[float, float]) -> None:
        self._table, self._n_bins, self._least_counts = table, n_bins, least_counts
        sizes = np.bincount(classes)
        order, bounds = native.group_by_class(classes, len(sizes))
        self.word_starts = offsets_of((sizes + 63) // 64)
        places = np.arange(len(order)) + (64 * self.word_starts[:-1] - bounds[:-1]).repeat(sizes)
        self._rows = np.zeros(64 * self.word_starts[-1], np.int32)
        self._rows[places] = order
        is_row = np.zeros(len(self._rows), bool)
        is_row[places] = True
        self.everyone, self._padding = _pack(is_row), np.flatnonzero(~is_row)
        self._n_bytes = 0

    def _check_room(self, n_bins: int) -> None:
        self._n_bytes += n_bins * self.everyone.nbytes
        if self._n_bytes > MOST_BIT_BYTES:
            raise ValueError(
                f"The bins would take over {MOST_BIT_BYTES >> 30} GiB, which is the limit. "
                "Use fewer columns or rows, a lower n_bins or a higher min_best_support."
            )

    def _bin_categories(self, column: int, codes: NDArray[np.float64]) -> tuple[ColumnBins, list[Any]]:
        codes[self._padding] = 0
        small = codes.astype(np.uint16)
        ends = small[: 64 * self.word_starts[1]], small[64 * self.word_starts[-2] :]
        # A category with few rows of both end classes can be in no treatment that beats the baseline.
        enough = [
            np.flatnonzero(np.bincount(end) >= least) for end, least in zip(ends, self._least_counts, strict=True)
        ]
        kept = np.union1d(*enough)
        kept = kept[kept > 0]
        self._check_room(len(kept))
        return ColumnBins(column, kept, [], "category"), [_pack(small == code) for code in kept.tolist()]

    def bin(self, column: int) -> tuple[ColumnBins, list[Any]]:
        values, kind = self._table.columns.take(self._rows, column, column + 1)[0], self._table.schema.kind(column)
        if kind is Kind.CATEGORY:
            return self._bin_categories(column, values)
        values[self._padding] = np.nan
        known = np.sort(values[values == values])
        gaps = equal_frequency_gaps(known, self._n_bins)
        self._check_room(len(gaps) + 1)
        value_kind = "microseconds"
        if kind in (Kind.NUMBER, Kind.BOOLEAN):
            value_kind = "decimal" if (known > np.floor(known)).any() else "whole"
        at_most = [_pack(values <= top) for top in [*(low for low, _ in gaps), math.inf]]
        bits = [at_most[0], *(upper & ~lower for lower, upper in pairwise(at_most))]
        return ColumnBins(column, None, gaps, value_kind), bits


def bin_for_treatments(
    table: Table,
    classes: NDArray[np.intp],
    n_bins: int,
    merges: bool,
    least_counts: tuple[float, float],
    workers: Workers,
) -> TreatmentBins:
    """Every class has rows. `least_counts` are the fewest rows of the first and last that a treatment needs."""
    binner = _Binner(table, classes, n_bins, least_counts)
    parts = workers.share_evenly(
        lambda start, stop: [binner.bin(column) for column in range(start, stop)],
        table.schema.n_columns,
        15 * len(classes),
    )
    found = [(bins, bits) for part in parts for bins, bits in part if len(bins)]
    columns = [bins for bins, _ in found]
    sizes = np.array([len(bins) for bins in columns], np.int64)
    is_joined = np.array([merges and bins.codes is None for bins in columns], bool)
    if (n_ranges := np.where(is_joined, sizes * (sizes + 1) // 2, sizes).sum()) > MOST_RANGES:
        raise ValueError(f"There are {n_ranges:,} ranges of bins, and the limit is {MOST_RANGES:,}. Lower n_bins.")
    starts, joins = offsets_of(sizes), is_joined.repeat(sizes).astype(np.uint8)
    joins[starts[1:] - 1] = 0
    bits = np.array([row for _, rows in found for row in rows], np.uint64).reshape(-1, len(binner.everyone))
    return TreatmentBins(columns, starts, joins, binner.word_starts, binner.everyone, bits)
