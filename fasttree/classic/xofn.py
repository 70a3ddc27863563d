"""Growing an X-of-N tree, a level at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import bin_table, find_bins
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, charge_for
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.branching import Fork, Forks
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree, first_children

MAX_BINS = 255
SEARCH = SearchSettings(most_columns=128)
MOST_STARTS = 8
STARTS_A_TABLE = 32  # shared out among a level's nodes by their rows


@dataclass(frozen=True)
class Plan:
    max_test_size: int
    charge: float  # the bits that name a condition
    least_merit: float  # below 0, since pruning judges a weak test better by what grows beneath it
    bits_a_branch: float = 2.0
    patience: int = 5  # additions without a better set


@dataclass(frozen=True)
class _Level:
    """By node."""

    spans: NDArray[np.int64]
    totals: NDArray[np.int64]
    least_counts: NDArray[np.int32]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return (self.spans[:, :, 1] - self.spans[:, :, 0]).sum(axis=1)


class XofNBuilder:
    def __init__(self, table: Table, targets: Targets, max_test_size: int, least_rows: int, workers: Workers) -> None:
        self._targets, self._workers, self._scoring = targets, workers, Scoring.of(targets, least_rows)
        self.bins = bins = find_bins(table, targets.rows, MAX_BINS, 0, workers)
        self._binned, charge = bin_table(table, bins, workers), charge_for(bins)
        self._plan = Plan(max_test_size, charge, least_merit=-charge / 2)
        weights = targets.rows.weights
        self._rows = native.Rows(self._binned, targets.rows.order.copy(), None if weights is None else weights.copy())
        self._searches: dict[int, native.CountSearch] = {}

    def grow(self, max_depth: int | None, report: Callable[[float], None]) -> Tree:
        """Every test branches by count."""
        rows = self._targets.rows
        spans = np.stack([rows.bounds[:-1], rows.bounds[1:]], axis=1)
        level = _Level(spans[None], rows.totals[None], np.zeros(1, np.int32))
        by_level = []
        tests: list[NodeTests] = []
        while len(level.totals):
            n_rows = level.totals.sum(axis=1) if rows.has_repeats else level.sizes
            is_open = self._scoring.is_mixed(level.totals) & (len(tests) != max_depth)
            level_tests, n_children, children = self._split(level, is_open.nonzero()[0], n_rows)
            by_level.append((n_children, level.least_counts, n_rows, level.totals))
            tests.append(level_tests)
            level = children
            report(1 - level.sizes.sum() / len(rows.order) * 0.9 ** len(tests))
        n_children, least_counts, n_rows, totals = map(np.concatenate, zip(*by_level, strict=True))
        weights = self._scoring.weights(totals)
        shares = weights / weights.sum(axis=1, keepdims=True)
        kinds = np.where(n_children, Fork.BY_COUNT, Fork.YES_NO).astype(np.uint8)
        forks = Forks(kinds, n_children, least_counts, np.full(len(kinds), -1, np.int32))
        all_tests = NodeTests.join(tests).spread(n_children > 0)
        return Tree(first_children(n_children), all_tests, n_rows, weights, shares, shares.argmax(axis=1), forks=forks)

    def _search(self) -> native.CountSearch:
        thread = threading.get_ident()
        if thread not in self._searches:
            chooser = native.Chooser(self._binned, self._scoring, SEARCH, self._workers.stop)
            self._searches[thread] = native.CountSearch(chooser, self._plan)
        return self._searches[thread]

    def _split(
        self, level: _Level, opened: NDArray[np.intp], n_rows: NDArray[np.int64]
    ) -> tuple[NodeTests, NDArray[np.int32], _Level]:
        spans, totals, n_rows = level.spans[opened], level.totals[opened], n_rows[opened]
        samples = SEARCH.sample_sizes(n_rows, not self._scoring.has_repeats)
        n_starts = (STARTS_A_TABLE * n_rows / self._targets.rows.n_rows).clip(1, MOST_STARTS).astype(np.int64)

        def split(start: int, stop: int) -> tuple[Any, ...]:
            arrays, nodes = self._search().propose(self._rows, spans, totals, samples, n_starts, start, stop)
            tests = NodeTests(*arrays)
            n_children, *children = native.split_by_counts(
                self._rows, self._scoring, tests, spans[nodes], totals[nodes], self._plan.bits_a_branch
            )
            return tests.take(n_children.nonzero()[0]), nodes, n_children, *children

        n_columns, n_classes = self._binned.codes.shape[1], totals.shape[1]
        search_costs = (samples + 200 * n_classes) * (
            3 * n_columns + 4 * n_starts * min(n_columns, SEARCH.most_columns)
        )
        tests, *parts = zip(*self._workers.share(split, search_costs + 20 * level.sizes[opened]), strict=True)
        nodes, n_found, least_counts, children = map(np.concatenate, parts)
        n_children = np.zeros(len(level.totals), np.int32)
        n_children[opened[nodes]] = n_found
        return (
            NodeTests.join(tests),
            n_children,
            _Level(children[:, :, :2].copy(), children[:, :, 2].copy(), least_counts),
        )
