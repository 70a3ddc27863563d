"""Choosing each open node's test: propose from counts, survey the proposals, place thresholds, take the best."""

import threading

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.counting import Counter, Slots
from fasttree.growth.proposals import Choices, Nodes, Proposals, Survey
from fasttree.growth.settings import Scoring, SearchSettings
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests

MOST_SURVEYED_ROWS = 1 << 21  # at once, which bounds the raw values held


class Chooser:
    def __init__(self, binned: native.Binned, scoring: Scoring, search: SearchSettings, workers: Workers) -> None:
        self.scoring, self.search = scoring, search
        self._binned, self._workers = binned, workers
        self._scratch: dict[int, tuple[native.Chooser, native.Placer]] = {}

    def choose(self, counter: Counter, nodes: Nodes, slots: Slots, seeds: NDArray[np.uint64]) -> Choices:
        def propose(start: int, stop: int) -> Proposals:
            tests, *rest = self._kernels()[0].propose(
                counter.rows, nodes.spans, nodes.totals, slots, counter.histograms, seeds, start, stop
            )
            return Proposals(NodeTests(*tests), *rest)

        proposals = Proposals.join(self._workers.share(propose, self._estimate_costs(nodes, slots)))
        merits = np.empty(len(proposals.nodes))
        surveyed = nodes.sizes[proposals.nodes].cumsum()
        first = 0
        while first < len(merits):
            last = int(surveyed.searchsorted(surveyed[first] + MOST_SURVEYED_ROWS))
            self._place(nodes, proposals, first, counter.survey(nodes, proposals, first, last), merits[first:last])
            first = last
        best = self._kernels()[1].pick(proposals.nodes, nodes.totals, merits)
        return Choices(proposals.tests, proposals.nodes, merits).take(best)

    def _place(self, nodes: Nodes, proposals: Proposals, first: int, survey: Survey, out: NDArray[np.float64]) -> None:
        def place(start: int, stop: int) -> None:
            out[start:stop] = self._kernels()[1].place(
                proposals, first + start, nodes.totals, survey.yes[start:stop], survey.starts[start:], survey.sightings
            )

        self._workers.share(place, 2000 + 80 * (survey.starts[1:] - survey.starts[:-1]))

    def _kernels(self) -> tuple[native.Chooser, native.Placer]:
        thread = threading.get_ident()
        if thread not in self._scratch:
            proposer = native.Chooser(self._binned, self.scoring, self.search, self._workers.stop)
            self._scratch[thread] = proposer, native.Placer(self._binned, self.scoring)
        return self._scratch[thread]

    def _estimate_costs(self, nodes: Nodes, slots: Slots) -> NDArray[np.float64]:
        n_classes = nodes.totals.shape[1]
        a_column = np.minimum(nodes.sizes, 256) * (4.0 * n_classes) + (slots < 0) * nodes.sizes * 2 + 50
        if self.search.max_test_size > 1:
            sample = np.minimum(nodes.sizes, (nodes.sizes // 8).clip(self.search.least_sample, self.search.most_sample))
            a_column += 3 * sample + 300 * n_classes
        return a_column * self._binned.codes.shape[1] * (1 + 2 * self.search.is_exact)
