"""The builder, over shards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

from fasttree.dask import shards
from fasttree.dask.choosing import SpreadChooser, blank_table
from fasttree.dask.counting import SpreadCounter, SpreadTable
from fasttree.dask.raw import RawTable
from fasttree.dask.rounds import Rounds, task
from fasttree.dask.rows import SpreadRows
from fasttree.data.bins import bin_table, bins_of_sample, rows_for_bins
from fasttree.data.row_sets import RowSet, draw_by_class
from fasttree.data.sources import open_source
from fasttree.data.table import Table
from fasttree.growth.builder import Builder
from fasttree.growth.choosing import Chooser
from fasttree.growth.proposals import Nodes
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import offsets_of

SHARD_CELLS = 1 << 26


def _alone(rows: RowSet) -> RowSet:
    """The same rows, as those of a table that has no others."""
    steps = None if rows.steps is None else rows.steps[rows.order]
    return replace(rows, order=np.arange(len(rows.order), dtype=np.int32), steps=steps)


def gather(raw: RawTable, rows: SpreadRows, copies: NDArray[np.int64], rounds: Rounds) -> tuple[Table, RowSet]:
    """Some copies of rows as a local table. They are numbered class by class, and within each in the table's order."""
    n_partitions, n_groups = len(rows.part_copies), len(raw.groups)
    starts = offsets_of(rows.part_copies.T.ravel())
    cells = starts.searchsorted(copies, "right") - 1
    labels, owners = np.divmod(cells, n_partitions)
    numbers = copies - starts[cells] + (rows.part_copies.cumsum(axis=1) - rows.part_copies)[owners, labels]
    tasks = []
    for partition, all_rows in enumerate(rows.parts):
        chosen = task(RowSet.take_copies, all_rows, numbers=numbers[owners == partition])
        tasks += [task(_alone, chosen), *(raw.read("sample", partition, group, chosen) for group in range(n_groups))]
    results = rounds.run(tasks)
    row_sets = results[:: n_groups + 1]
    firsts = offsets_of(np.array([len(part.order) for part in row_sets])).tolist()
    values, holds_integers = np.empty((raw.schema.n_columns, firsts[-1])), np.ones(raw.schema.n_columns, bool)
    for partition, (start, stop) in enumerate(pairwise(firsts)):
        for index, group in enumerate(raw.groups):
            part, is_integer, mark = results[partition * (n_groups + 1) + 1 + index]
            values[group.start : group.stop, start:stop] = part
            holds_integers[group.start : group.stop] &= is_integer
            raw.expect(partition, index, mark)
    columns = native.Columns(open_source(values.T).layouts(), firsts[-1], values)
    return Table(raw.schema, columns, holds_integers), shards.join_rows(*row_sets, starts=firsts)


def _divide(lengths: list[int], n_columns: int, n_threads: int) -> list[range]:
    """Neighbouring partitions in shards of about one size, as many for each thread."""
    sizes = np.array(lengths)
    n_shards = n_threads * -(-int(sizes.sum()) * n_columns // (SHARD_CELLS * n_threads))
    numbers = (sizes.cumsum() - sizes / 2) * n_shards // sizes.sum()
    return [range(*ends) for ends in pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(sizes)])]


@dataclass(frozen=True)
class SpreadBuilder(Builder):
    """Its sets of rows are SpreadRows. Its own binned table has no rows."""

    table: SpreadTable

    def sample(self, rows: RowSet, n_rows: int) -> tuple[Builder, RowSet]:
        assert isinstance(rows, SpreadRows)
        copies = draw_by_class(rows.copies_by_class, n_rows, self.seed)
        table, rows = gather(self.table.raw, rows, copies, self.table.rounds)
        binned = bin_table(table, self.bins, self.workers)
        chooser = Chooser(binned, self.chooser.scoring, self.chooser.search, self.workers)
        return Builder(self.bins, binned, chooser, self.workers, self.seed), rows

    def _open(self, row_sets: Sequence[RowSet]) -> tuple[Any, Nodes]:
        counter = SpreadCounter(self.table, row_sets)
        return counter, counter.roots


def prepare(
    raw: RawTable,
    rows: SpreadRows,
    rounds: Rounds,
    workers: Workers,
    max_bins: int,
    scoring: Scoring,
    search: SearchSettings,
    seed: int,
) -> SpreadBuilder:
    copies = native.draw_units(rows.n_rows, rows_for_bins(max_bins), seed)
    table, sample = gather(raw, rows, copies, rounds)
    drawn = sample.order if sample.repeats is None else sample.order.repeat(sample.repeats)
    bins = bins_of_sample(table, drawn, len(copies) == rows.n_rows, max_bins, workers)
    [held_bins] = rounds.keep([dask.delayed(bins, traverse=False)])
    members, n_groups = _divide(raw.lengths, raw.schema.n_columns, rounds.n_threads), len(raw.groups)
    blocks = [
        [raw.read("bin", index, group, held_bins) for index in part for group in range(n_groups)] for part in members
    ]
    codes = rounds.keep(task(shards.join_codes, *parts, n_groups=n_groups) for parts in blocks)
    blank, spread = blank_table(bins), SpreadTable(rounds, raw, bins, held_bins, members, codes)
    return SpreadBuilder(bins, blank, SpreadChooser(blank, scoring, search, workers), workers, seed, spread)
