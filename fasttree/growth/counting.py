"""Every pass over the training rows. Each gives counts that add up over any division of the rows."""

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.data.targets import Targets
from fasttree.growth.proposals import Nodes, Proposals, Survey
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests, offsets_of

Slots = NDArray[np.int64]

LEAST_HISTOGRAM_BYTES = 32 << 20
PIECE_ROWS = 65_536


def _cut_into_pieces(spans: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Pieces of work for threads: the number of each one's span, and its start, stop and two fields to fill."""
    starts, stops = spans.reshape(-1, 2).T
    n_pieces = -((starts - stops) // PIECE_ROWS)
    owners = np.arange(len(starts)).repeat(n_pieces)
    pieces = np.empty((len(owners), 4), np.int64)
    pieces[:, 0] = starts[owners] + PIECE_ROWS * (np.arange(len(owners)) - offsets_of(n_pieces)[owners])
    pieces[:, 1] = np.minimum(stops[owners], pieces[:, 0] + PIECE_ROWS)
    return owners, pieces


class Counter:
    """Counts over rows in this process. Large nodes keep their histograms in numbered slots; -1 means none."""

    def __init__(self, binned: native.Binned, bins: Bins, targets: Targets, workers: Workers) -> None:
        weights = None if targets.weights is None else targets.weights.copy()
        self.rows = native.Rows(binned, targets.order.copy(), weights)
        self.root = Nodes.of(np.stack([targets.bounds[:-1], targets.bounds[1:]], axis=1)[None], targets.totals[None])
        self._workers = workers
        self._n_columns = binned.codes.shape[1]
        shape = len(targets.totals), int(bins.offsets[-1])
        # Below this size, it is quicker to read a node's rows than to clear, subtract and scan its histograms.
        self._least_rows = max(2 * shape[0] * shape[1] // self._n_columns, 512)
        budget = max(LEAST_HISTOGRAM_BYTES, binned.codes.nbytes // 2)
        n_slots = min(budget // (8 * shape[0] * shape[1]), len(targets.order) // self._least_rows)
        self.histograms = np.empty((n_slots, *shape), np.int64)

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
        self.histograms[slots[others]] = 0
        self._count_spans(nodes, add_to, subtract_from)
        return slots

    def _count_spans(self, nodes: Nodes, add_to: Slots, subtract_from: Slots) -> None:
        counted = np.flatnonzero((add_to >= 0) | (subtract_from >= 0))
        n_classes, n_bins = self.histograms.shape[1:]
        spans, pieces = _cut_into_pieces(nodes.spans[counted])
        slots = np.stack([add_to, subtract_from], axis=1)[counted[spans // n_classes]]
        pieces[:, 2:] = np.where(slots < 0, -1, slots * n_classes + spans[:, None] % n_classes)
        histograms = self.histograms.reshape(-1, n_bins)
        self._workers.share(
            lambda start, stop: native.count_histograms(self.rows, pieces[start:stop], histograms),
            (pieces[:, 1] - pieces[:, 0]) * (self._n_columns / 2 + 4) + n_bins,
        )

    def survey(self, nodes: Nodes, proposals: Proposals, start: int, stop: int) -> Survey:
        n_classes = nodes.totals.shape[1]
        known = proposals.yes[start:stop]
        spans, pieces = _cut_into_pieces(nodes.spans[proposals.nodes[start:stop]] * (known[:, :1, None] < 0))
        pieces[:, 2], pieces[:, 3] = start + spans // n_classes, spans % n_classes
        results = np.empty((len(pieces), 2), np.int64)
        sightings = self._workers.share(
            lambda first, last: native.survey(self.rows, proposals, pieces[first:last], results[first:last]),
            (pieces[:, 1] - pieces[:, 0]) * (1 + proposals.tests.sizes[pieces[:, 2]]),
        )
        sums = np.zeros((stop - start, n_classes, 2), np.int64)
        np.add.at(sums.reshape(-1, 2), spans, results)
        starts = offsets_of(sums[:, :, 1].sum(axis=1))
        return Survey(sums[:, :, 0] + np.maximum(known, 0), starts, np.concatenate(sightings).view(native.SIGHTING))

    def split(self, nodes: Nodes, tests: NodeTests) -> Nodes:
        """Part each node's rows by its test. Returns the children: yes, then no, for each node in turn."""
        n_nodes, n_classes = nodes.totals.shape
        spans = nodes.spans.reshape(-1, 2)
        test_of_span = np.arange(n_nodes).repeat(n_classes)
        middles, yes = np.empty((2, len(spans)), np.int64)

        def partition(start: int, stop: int) -> None:
            part = slice(start, stop)
            native.partition(self.rows, tests, test_of_span[part], spans[part], middles[part], yes[part])

        self._workers.share(partition, (spans[:, 1] - spans[:, 0]) * (3 + tests.sizes[test_of_span]))
        children, totals = nodes.spans.repeat(2, axis=0), nodes.totals.repeat(2, axis=0)
        children[::2, :, 1] = children[1::2, :, 0] = middles.reshape(n_nodes, n_classes)
        totals[::2] = yes.reshape(n_nodes, n_classes)
        totals[1::2] -= totals[::2]
        return Nodes.of(children, totals)
