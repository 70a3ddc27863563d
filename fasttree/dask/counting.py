"""Counting over shards: each pass is one task for each shard, and their results add up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from fasttree.dask import shards
from fasttree.dask.raw import RawTable
from fasttree.dask.rounds import Rounds, narrow, task
from fasttree.dask.rows import SpreadRows
from fasttree.data.bins import Bins
from fasttree.growth.counting import Slots
from fasttree.growth.proposals import Nodes, Request
from fasttree.growth.scoring import Scoring
from fasttree.model.node_tests import NodeTests, offsets_of
from fasttree.model.tree import Tree


@dataclass(frozen=True)
class SpreadTable:
    rounds: Rounds
    raw: RawTable
    bins: Bins
    held_bins: Delayed
    members: list[range]  # each shard's partitions
    codes: list[Delayed]  # by shard

    def first_rows(self, shard: int) -> list[int]:
        """Where each of a shard's partitions starts in it."""
        return offsets_of(np.array([self.raw.lengths[index] for index in self.members[shard]]))[:-1].tolist()


def _add_up(*inputs: Any, sources: NDArray[np.intp], moves: list[tuple[int, int]]) -> NDArray[np.int64]:
    """The inputs are kept histograms, one for each move from a parent's slot to an heir's, and then extracts."""
    histograms = shards.add_histograms(inputs[len(moves) :])[sources]
    for parents, (slot, parent_slot) in zip(inputs, moves, strict=False):
        histograms[slot] = parents[parent_slot] - histograms[slot]
    return histograms


class SpreadCounter:
    """Takes the place of growth.counting.Counter. Histograms are kept only once they are added up."""

    def __init__(self, table: SpreadTable, row_sets: Sequence[Any]) -> None:
        self.table = table
        self._known: list[Any] = [None] * len(table.codes)
        # By node: the kept histograms that hold its own or its parent's, and the slot there.
        self._slots: dict[int, tuple[Delayed, int]] = {}
        self._parent_slots: dict[int, tuple[Delayed, int]] = {}
        self.roots = self._advance(self._start_order(shard, row_sets) for shard in range(len(table.members)))

    def _start_order(self, shard: int, row_sets: Sequence[SpreadRows]) -> Delayed:
        starts, members = self.table.first_rows(shard), self.table.members[shard]
        joined = {
            id(rows): task(shards.join_rows, *rows.parts[members.start : members.stop], starts=starts)
            for rows in row_sets
        }
        return task(shards.start_order, *(joined[id(rows)] for rows in row_sets))

    def make_slots(self, roots: Nodes, n_bins: int) -> None:
        pass

    def count(self, nodes: Nodes, is_open: NDArray[np.bool_], parent_slots: Slots) -> Slots:
        return np.full(len(nodes), -1)

    def split(self, nodes: Nodes, tests: NodeTests, is_surveyed: bool = True) -> Nodes:
        """The raw values that surveyed tests need are among those fetched for the survey."""
        if not len(nodes):
            return nodes
        if not is_surveyed:
            self._fetch_for(tests)
        parents = enumerate(nodes.places.tolist())
        self._parent_slots = {2 * i + side: self._slots[p] for i, p in parents if p in self._slots for side in (0, 1)}
        self._slots = {}
        return self._advance(self.on_shards(shards.split, places=nodes.places, tests=tests))

    def count_nodes(self, roots: Nodes, tree: Tree, first_root: int = 0) -> NDArray[np.int64]:
        self._fetch_for(tree.tests)
        return np.sum(
            self.table.rounds.run(self.on_shards(shards.count_nodes, tree=tree, first_root=first_root)), axis=0
        )

    def _fetch_for(self, tests: NodeTests) -> None:
        """The raw values in the bins that the tests' thresholds cut."""
        bins, cut_bins = self.table.bins, dict[int, list[int]]()
        for threshold, column, *_ in tests.conditions.tolist():
            first, stop = bins.offsets[column : column + 2]
            code = 1 + int(bins.edges[first + 1 : stop].searchsorted(threshold))
            if first + code < stop and np.isnan(bins.only_values[first + code]):
                cut_bins.setdefault(column, []).append(code)
        self.fetch(shards.rows_in_cut_bins, set(cut_bins), cut_bins=cut_bins)

    def extract(self, request: Request, scoring: Scoring, is_exact: bool) -> tuple[Delayed, Sequence[Delayed]]:
        """The histograms of the nodes that have slots, and the extracts that hold their rows."""
        places = request.nodes.places[request.slots >= 0].tolist()
        # The larger child's histograms are its parent's, less its sibling's.
        heirs = [p for p in places if p in self._parent_slots and (self._sizes[p], p) > (self._sizes[p ^ 1], p ^ 1)]
        counted, sources = np.unique(np.array(places, np.intp) ^ np.isin(places, heirs), return_inverse=True)
        settings = {"request": request, "counted": counted, "scoring": scoring, "is_exact": is_exact}
        parts = zip(self.table.codes, self._orders, self._units_before[:, request.nodes.places], strict=True)
        extracts = narrow(
            shards.join_extracts,
            [
                task(shards.extract, codes, self.table.held_bins, order, units_before=before.copy(), **settings)
                for codes, order, before in parts
            ],
        )
        parents = [self._parent_slots[heir][0] for heir in heirs]
        moves = [(places.index(heir), self._parent_slots[heir][1]) for heir in heirs]
        return task(_add_up, *parents, *extracts, sources=sources, moves=moves), extracts

    def remember(self, request: Request, histograms: Delayed) -> None:
        for slot, place in enumerate(request.nodes.places[request.slots >= 0].tolist()):
            self._slots[place] = histograms, slot

    def on_shards(self, function: Callable[..., Any], **settings: Any) -> list[Delayed]:
        parts = zip(self.table.codes, self._orders, self._known, strict=True)
        return [task(function, codes, self.table.held_bins, order, known, **settings) for codes, order, known in parts]

    def fetch(self, find_rows: Callable[..., Any], columns: set[int], **settings: Any) -> None:
        """Give each shard the raw values of the rows that it finds, which lie in these columns."""
        table, fetching = self.table, []
        self._known = [None] * len(table.codes)
        groups = [index for index, group in enumerate(table.raw.groups) if not columns.isdisjoint(group)]
        if not groups:
            return
        for shard, (codes, order) in enumerate(zip(table.codes, self._orders, strict=True)):
            wanted = task(find_rows, codes, table.held_bins, order, **settings)
            blocks = [
                table.raw.read("take", partition, group, wanted, first_row=first_row)
                for partition, first_row in zip(table.members[shard], table.first_rows(shard), strict=True)
                for group in groups
            ]
            fetching.append(task(shards.join_values, wanted, *blocks))
        self._known = table.rounds.keep(fetching)

    def _advance(self, orders: Any) -> Nodes:
        """Go on with new orders, and add up their nodes."""
        self._orders = self.table.rounds.keep(orders)
        parts: list[Nodes] = self.table.rounds.run(task(shards.nodes_of, order) for order in self._orders)
        totals = np.array([part.totals for part in parts])
        self._units_before = totals.cumsum(axis=0) - totals
        nodes = Nodes.of(np.sum([part.spans for part in parts], axis=0), totals.sum(axis=0))
        self._sizes = nodes.sizes
        return nodes
