"""Choosing each open node's test: propose from counts, survey the proposals, place thresholds, take the best."""

import threading

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.counting import Counter
from fasttree.growth.proposals import Choices, Proposals, Request, Survey
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests

MOST_SURVEYED_ROWS = 1 << 21  # at once, which bounds the raw values held


class Chooser:
    def __init__(self, binned: native.Binned, scoring: Scoring, search: SearchSettings, workers: Workers) -> None:
        self.scoring, self.search = scoring, search
        self._binned, self._workers = binned, workers
        self._scratch: dict[int, tuple[native.Chooser, native.Placer]] = {}

    def with_scoring(self, scoring: Scoring, binned: native.Binned | None = None) -> "Chooser":
        return type(self)(binned or self._binned, scoring, self.search, self._workers)

    def with_search(self, search: SearchSettings) -> "Chooser":
        return type(self)(self._binned, self.scoring, search, self._workers)

    def choose(self, counter: Counter, request: Request) -> Choices:
        proposals = self.propose(counter.rows, counter.histograms, request)
        merits = np.empty(len(proposals.nodes))
        surveyed = request.nodes.sizes[proposals.nodes].cumsum()
        first = 0
        while first < len(merits):
            last = int(surveyed.searchsorted(surveyed[first] + MOST_SURVEYED_ROWS))
            survey = counter.survey(request.nodes, proposals, first, last)
            self.place(request, proposals, first, survey, merits[first:last])
            first = last
        return self.pick(request, proposals, merits)

    def propose(self, rows: native.Rows, histograms: NDArray[np.int64], request: Request) -> Proposals:
        def propose(start: int, stop: int) -> Proposals:
            tests, *rest = self._kernels()[0].propose(rows, histograms, request, start, stop)
            return Proposals(NodeTests(*tests), *rest)

        return Proposals.join(self._workers.share(propose, self.estimate_costs(request)))

    def pick(self, request: Request, proposals: Proposals, merits: NDArray[np.float64]) -> Choices:
        best = self._kernels()[1].pick(proposals.nodes, request.nodes.totals, merits)
        return Choices(proposals.tests, proposals.nodes, merits, proposals.yes).take(best)

    def place(
        self, request: Request, proposals: Proposals, first: int, survey: Survey, out: NDArray[np.float64]
    ) -> None:
        """Rewrite the surveyed proposals, which start at `first`, and write their merits."""

        def place(start: int, stop: int) -> None:
            out[start:stop] = self._kernels()[1].place(
                proposals, first + start, request, survey.yes[start:stop], survey.starts[start:], survey.sightings
            )

        self._workers.share(place, 2000 + 80 * (survey.starts[1:] - survey.starts[:-1]))
        proposals.yes[first : first + len(out)] = survey.yes

    def _kernels(self) -> tuple[native.Chooser, native.Placer]:
        thread = threading.get_ident()
        if thread not in self._scratch:
            proposer = native.Chooser(self._binned, self.scoring, self.search, self._workers.stop)
            self._scratch[thread] = proposer, native.Placer(self._binned, self.scoring)
        return self._scratch[thread]

    def estimate_costs(self, request: Request) -> NDArray[np.float64]:
        sizes, n_classes = request.nodes.sizes, request.nodes.totals.shape[1]
        n_columns = self._binned.n_columns
        costs = (np.minimum(sizes, 256) * (3 * n_classes) + (request.slots < 0) * sizes + 50) * float(n_columns)
        if self.search.is_exact:
            costs *= 3
        if (max_sizes := request.styles["max_test_size"]).max(initial=0) > 1:
            n_cuts = min(n_columns, self.search.most_columns) * np.minimum(sizes, self.search.grid_size)
            costs += (request.sample_sizes + 500 * n_classes) * n_cuts * ((max_sizes > 1) * (0.25 + max_sizes / 128))
        return costs
