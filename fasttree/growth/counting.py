"""Every pass over the training rows. Each gives counts that add up over any division of the rows."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.losses import Stakes
from fasttree.growth.proposals import Nodes, Proposals, Survey
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests, offsets_of
from fasttree.model.tree import Tree

Slots = NDArray[np.int64]
RowArrays = tuple[NDArray[np.int32], NDArray[np.int64] | None, NDArray[np.int64] | None]  # order, weights and targets

LEAST_HISTOGRAM_BYTES = 32 << 20
PIECE_ROWS = 65_536
N_CHANNELS = 2  # of a numeric target: its weight and its sum


def _cut_into_pieces(spans: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Pieces of work for threads: the number of each one's span, and its start, stop and two fields to fill."""
    starts, stops = spans.reshape(-1, 2).T
    n_pieces = (stops - starts + (PIECE_ROWS - 1)) // PIECE_ROWS
    owners = np.arange(len(starts)).repeat(n_pieces)
    pieces = np.empty((len(owners), 4), np.int64)
    pieces[:, 0], pieces[:, 1] = starts[owners], stops[owners]
    if n_pieces.max(initial=0) > 1:
        pieces[:, 0] += PIECE_ROWS * (np.arange(len(owners)) - offsets_of(n_pieces)[owners])
        pieces[:, 1] = np.minimum(pieces[:, 1], pieces[:, 0] + PIECE_ROWS)
    return owners, pieces


def line_up(row_sets: Sequence[RowSet]) -> tuple[RowArrays, Nodes]:
    """Sets of rows end to end, and a root for each."""
    order, first = np.concatenate([rows.order for rows in row_sets]), row_sets[0]
    given = [rows.weights for rows in row_sets if rows.weights is not None]
    targets = None if first.steps is None else first.steps[order]
    bounds = np.array([rows.bounds for rows in row_sets])
    bounds += offsets_of(bounds[:, -1])[:-1, None]
    if targets is None:
        totals = [rows.totals for rows in row_sets]
    else:
        parts = zip(np.split(targets, bounds[1:, 0]), row_sets, strict=True)
        totals = [native.moments_of(part, rows.weights, first.n_bits) for part, rows in parts]
    roots = Nodes.of(np.stack([bounds[:, :-1], bounds[:, 1:]], axis=2), np.array(totals))
    return (order, np.concatenate(given) if given else None, targets), roots


class Counter:
    """Counts over rows in this process. Large nodes keep their histograms in numbered slots; -1 means none."""

    def __init__(self, binned: native.Binned, rows: native.Rows, workers: Workers) -> None:
        self.rows = rows
        self.histograms = np.empty((0, 1, 1), np.int64)
        self._binned, self._workers, self._n_channels = binned, workers, N_CHANNELS if rows.is_numeric else 1
        self._least_rows = 0

    @classmethod
    def over(cls, binned: native.Binned, row_sets: Sequence[RowSet], workers: Workers) -> tuple[Self, Nodes]:
        """A counter for trees that each have their own rows, and their roots."""
        arrays, roots = line_up(row_sets)
        return cls(binned, native.Rows(binned, *arrays, row_sets[0].n_bits), workers), roots

    def make_slots(self, roots: Nodes, n_bins: int) -> None:
        n_classes = roots.spans.shape[1] * self._n_channels
        # Below this size, it is quicker to read a node's rows than to clear, subtract and scan its histograms.
        self._least_rows = max(int(2 * n_classes * n_bins / self._binned.cells_a_row), 512)
        budget = max(LEAST_HISTOGRAM_BYTES, self._binned.codes.nbytes // 2)
        n_slots = min(budget // (8 * n_classes * n_bins), (roots.sizes // self._least_rows).sum())
        self.histograms = np.empty((n_slots, n_classes, n_bins), np.int64)

    def count(self, nodes: Nodes, is_open: NDArray[np.bool_], parent_slots: Slots) -> Slots:
        """Count the histograms of a level's large open nodes. Nodes 2i and 2i + 1 are the children of parent i."""
        slots = np.full(len(nodes), -1)
        is_wanted = is_open & (nodes.sizes >= self._least_rows)
        if not len(self.histograms) or not is_wanted.any():
            return slots
        # The larger child takes over its parent's histograms, less its sibling's counts.
        parents = np.flatnonzero(parent_slots >= 0)
        larger = 2 * parents + (nodes.sizes[2 * parents + 1] > nodes.sizes[2 * parents])
        heirs = larger[is_wanted[larger]]
        slots[heirs] = parent_slots[heirs // 2]
        add_to, subtract_from = np.full((2, len(nodes)), -1)
        subtract_from[heirs ^ 1] = slots[heirs]
        is_free = np.ones(len(self.histograms), bool)
        is_free[slots[heirs]] = False
        others = np.flatnonzero(is_wanted & (slots < 0))
        others = others[np.argsort(-nodes.sizes[others], kind="stable")][: is_free.sum()]
        slots[others] = add_to[others] = np.flatnonzero(is_free)[: len(others)]
        fresh = slots[others].tolist()
        self._workers.share_evenly(
            lambda start, stop: [self.histograms[slot].fill(0) for slot in fresh[start:stop]],
            len(fresh),
            self.histograms[0].size,
        )
        self._count_spans(nodes, add_to, subtract_from)
        return slots

    def count_each(self, nodes: Nodes, n_bins: int) -> NDArray[np.int64]:
        """Every node's histograms, however small it is."""
        self.histograms = np.zeros((len(nodes), nodes.spans.shape[1] * self._n_channels, n_bins), np.int64)
        self._count_spans(nodes, np.arange(len(nodes)), np.full(len(nodes), -1))
        return self.histograms

    def _count_spans(self, nodes: Nodes, add_to: Slots, subtract_from: Slots) -> None:
        counted = np.flatnonzero((add_to >= 0) | (subtract_from >= 0))
        n_classes, n_bins = nodes.spans.shape[1], self._n_channels * self.histograms.shape[2]
        spans, pieces = _cut_into_pieces(nodes.spans[counted])
        slots = np.stack([add_to, subtract_from], axis=1)[counted[spans // n_classes]]
        pieces[:, 2:] = np.where(slots < 0, -1, slots * n_classes + spans[:, None] % n_classes)
        histograms = self.histograms.reshape(-1, n_bins)
        self._workers.share(
            lambda start, stop: native.count_histograms(self.rows, pieces[start:stop], histograms),
            (pieces[:, 1] - pieces[:, 0]) * (self._binned.cells_a_row / 2 + 4) + n_bins,
        )

    def survey(self, nodes: Nodes, proposals: Proposals, start: int, stop: int) -> Survey:
        n_classes = nodes.spans.shape[1]
        known = proposals.yes[start:stop]
        spans, pieces = _cut_into_pieces(nodes.spans[proposals.nodes[start:stop]] * (known[:, :1, None] < 0))
        pieces[:, 2], pieces[:, 3] = start + spans // n_classes, spans % n_classes
        results = np.empty((len(pieces), 3), np.int64)
        sightings = self._workers.share(
            lambda first, last: native.survey(self.rows, proposals, pieces[first:last], results[first:last]),
            (pieces[:, 1] - pieces[:, 0]) * (1 + proposals.tests.sizes[pieces[:, 2]]),
        )
        sums = np.zeros((stop - start, n_classes, 3), np.int64)
        np.add.at(sums.reshape(-1, 3), spans, results)
        yes = sums[:, :, : self._n_channels].reshape(known.shape) + known * (known[:, :1] >= 0)
        return Survey(yes, offsets_of(sums[:, :, 2].sum(axis=1)), np.concatenate(sightings).view(native.SIGHTING))

    def split(self, nodes: Nodes, tests: NodeTests, is_surveyed: bool = True) -> Nodes:
        """Part each node's rows by its test. Returns the children: yes, then no, for each node in turn.

        `is_surveyed` says whether all the tests come from this level's survey, which spares Dask a reading.
        """
        n_nodes, n_classes = nodes.spans.shape[:2]
        spans = nodes.spans.reshape(-1, 2)
        test_of_span = np.arange(n_nodes).repeat(n_classes)
        middles, yes = (
            np.empty(len(spans), np.int64),
            np.empty((len(spans), nodes.totals.shape[1] // n_classes), np.int64),
        )

        def partition(start: int, stop: int) -> None:
            part = slice(start, stop)
            native.partition(self.rows, tests, test_of_span[part], spans[part], middles[part], yes[part])

        self._workers.share(partition, (spans[:, 1] - spans[:, 0]) * (3 + tests.sizes[test_of_span]))
        children, totals = nodes.spans.repeat(2, axis=0), nodes.totals.repeat(2, axis=0)
        children[::2, :, 1] = children[1::2, :, 0] = middles.reshape(n_nodes, n_classes)
        totals[::2] = yes.reshape(nodes.totals.shape)
        totals[1::2] -= totals[::2]
        return Nodes.of(children, totals)

    def count_nodes(self, roots: Nodes, tree: Tree, first_root: int = 0) -> NDArray[np.int64]:
        """Send each root's rows down a tree. For each node: its totals, and then its rows."""
        n_classes = roots.spans.shape[1]
        spans, pieces = _cut_into_pieces(roots.spans)
        pieces[:, 2], pieces[:, 3] = first_root + spans // n_classes, spans % n_classes
        parts = self._workers.share(
            lambda start, stop: native.count_nodes(
                self.rows, tree.tests, tree.first_child, pieces[start:stop], roots.totals.shape[1]
            ),
            (pieces[:, 1] - pieces[:, 0]) * (5 * tree.n_conditions.bit_length()),
        )
        return sum(parts[1:], parts[0])

    def weigh_wishes(
        self, nodes: Nodes, guide: Tree, guides: NDArray[np.intp], stakes: Stakes
    ) -> tuple["Counter", Nodes, NDArray[np.int64]]:
        """The nodes' rows, classed by the side of their guide node's test that they would do better on.

        Returns a counter over them, the nodes in it, and the weight that each present test satisfies.
        """
        room = offsets_of(nodes.sizes)
        rows = native.Rows(self._binned, np.empty(room[-1], np.int32), np.empty(room[-1], np.int64))
        spans = np.stack([room[:-1], room[:-1], room[1:], room[1:]], axis=1).reshape(-1, 2, 2)
        totals, granted = np.zeros((len(nodes), 2), np.int64), np.zeros(len(nodes), np.int64)

        def weigh(start: int, stop: int) -> None:
            part = slice(start, stop)
            native.weigh_wishes(
                self.rows, nodes.spans[part], guides[part], guide.tests, guide.first_child, stakes.losses, stakes.step,
                rows, spans[part], totals[part], granted[part],
            )  # fmt: skip

        self._workers.share(weigh, nodes.sizes * (10 * guide.n_conditions.bit_length()))
        return Counter(self._binned, rows, self._workers), Nodes.of(spans, totals), granted
