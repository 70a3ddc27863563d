"""Growing trees, one level at a time. Several grow together, since a level's calls cost more than its counting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins, bin_table, find_bins
from fasttree.data.row_sets import RowSet
from fasttree.data.table import Table
from fasttree.growth.choosing import Chooser
from fasttree.growth.counting import Counter, Slots
from fasttree.growth.proposals import Nodes, Request
from fasttree.growth.revising import Reviser
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, StopRule, Style, pack_styles
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

# A test that gains nothing may uncover a parity, but among many columns of a large node that is too dear a guess.
MAX_PATIENT_ROWS, MAX_PATIENT_COLUMNS = 8192, 8
PROBES_A_LEVEL = 1024  # shared among a tree's nodes by their rows; see Style.max_probes


@dataclass
class _Level:
    """The nodes of one depth. Each array but the last is by node."""

    nodes: Nodes
    roots: NDArray[np.intp]
    guides: NDArray[np.intp]  # the node's place in the tree that is being revised, or minus its levels below that
    failures: NDArray[np.int64]  # tests in a row above it that failed to pay
    is_blind: NDArray[np.bool_]  # whether no test above it has gained clearly more than chance would
    parent_slots: Slots


@dataclass(frozen=True)
class Builder:
    bins: Bins
    binned: native.Binned
    chooser: Chooser
    workers: Workers
    seed: int

    @classmethod
    def prepare(
        cls,
        table: Table,
        rows: RowSet,
        max_bins: int,
        scoring: Scoring,
        search: SearchSettings,
        workers: Workers,
        seed: int,
    ) -> Self:
        bins = find_bins(table, rows, max_bins, seed, workers)
        binned = bin_table(table, bins, workers)
        return cls(bins, binned, Chooser(binned, scoring, search, workers), workers, seed)

    def with_scoring(self, scoring: Scoring) -> Self:
        return replace(self, chooser=self.chooser.with_scoring(scoring))

    def with_search(self, search: SearchSettings) -> Self:
        """Thresholds stay as exact as they were."""
        return replace(self, chooser=self.chooser.with_search(replace(search, is_exact=self.chooser.search.is_exact)))

    def grow(
        self,
        row_sets: Sequence[RowSet],
        styles: Sequence[Style],
        stop: StopRule,
        reviser: Reviser | None = None,
        attempt: int = 0,
        report: Callable[[float], None] | None = None,
    ) -> Tree:
        """Grow a tree from each set of rows, following a reviser's trees as far as they go.

        `report` is told a rough share of the work done.
        """
        counter, roots = self._open(row_sets)
        counter.make_slots(roots, int(self.bins.offsets[-1]))
        growth = _Growth(self, counter, styles, stop, reviser, (self.seed + attempt) % 2**32)
        numbers = np.arange(len(roots))
        guides = reviser.roots if reviser else np.full(len(roots), -1)
        failures, is_blind = np.zeros(len(roots), np.int64), np.ones(len(roots), bool)
        level = _Level(roots, numbers, guides, failures, is_blind, np.empty(0, np.int64))
        while len(level.nodes):
            level = growth.split(level)
            if report:
                report(_share_done(level.nodes.sizes, int(roots.sizes.sum()), growth.depth, stop))
        return growth.finish()

    def count(self, tree: Tree, row_sets: Sequence[RowSet], first_root: int = 0) -> Tree:
        """The same tests, with the counts of other rows: one set for each root from the first."""
        counter, roots = self._open(row_sets)
        counts, scoring = counter.count_nodes(roots, tree, first_root), self.chooser.scoring
        totals = np.ascontiguousarray(counts[:, :-1])
        n_rows = scoring.units(totals) if scoring.has_repeats else counts[:, -1].copy()
        is_split = tree.first_child >= 0
        return scoring.tree_of(is_split, tree.tests.take(is_split.nonzero()[0]), n_rows, totals)

    def sample(self, rows: RowSet, n_rows: int) -> tuple["Builder", RowSet]:
        """At most about n of the rows, and a builder that has them at hand."""
        return self, rows if rows.n_rows <= n_rows else rows.sample(n_rows, self.seed)

    def _open(self, row_sets: Sequence[RowSet]) -> tuple[Counter, Nodes]:
        return Counter.over(self.binned, row_sets, self.workers)


class _Growth:
    def __init__(
        self,
        builder: Builder,
        counter: Counter,
        styles: Sequence[Style],
        stop: StopRule,
        reviser: Reviser | None,
        seed: int,
    ) -> None:
        self._chooser, self._counter, self._stop, self._reviser = builder.chooser, counter, stop, reviser
        self._scoring = builder.chooser.scoring
        self._is_narrow = builder.binned.n_columns <= MAX_PATIENT_COLUMNS
        self._next_seed = seed << 31
        self._styles = pack_styles(styles)
        self._leaf_impurity = np.zeros(len(styles))
        self._levels: list[tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]]] = []
        self._tests: list[NodeTests] = []

    @property
    def depth(self) -> int:
        return len(self._levels)

    def finish(self) -> Tree:
        is_split, n_rows, totals = (np.concatenate(parts) for parts in zip(*self._levels, strict=True))
        return self._scoring.tree_of(is_split, NodeTests.join(self._tests), n_rows, totals)

    def split(self, level: _Level) -> _Level:
        """Record a level, and return the next."""
        nodes = level.nodes
        units = self._scoring.units(nodes.totals)
        n_rows = units if self._scoring.has_repeats else nodes.sizes
        seeds = np.arange(self._next_seed, self._next_seed + len(nodes))
        self._next_seed += len(nodes)
        is_open = self._scoring.is_mixed(nodes.totals) & (self.depth != self._stop.max_depth)
        if self._scoring.least_rows:
            is_open &= units * self._scoring.rows_per_unit > 2 * self._scoring.least_rows - 1e-6
        is_split = np.zeros(len(nodes), bool)
        self._levels.append((is_split, n_rows, nodes.totals))
        if self._tests and not is_open.any():
            return replace(level, nodes=nodes.take(is_open.nonzero()[0]))
        led = np.empty(0, np.intp)
        if self._stop.most_new_levels is not None:
            is_open &= level.guides > -self._stop.most_new_levels
        if self._reviser:
            led = (is_open & self._reviser.has_test(level.guides, level.roots)).nonzero()[0]
            is_open[led] = False
            is_split[led] = True
        tests, chosen, slots = self._find_tests(level, is_open, is_split, n_rows, seeds)
        child_guides = (np.minimum(level.guides, 0) - 1).repeat(2).reshape(-1, 2)
        if self._reviser and len(led):
            revised, child_guides[led] = self._reviser.revise(
                self._counter, nodes.take(led), level.guides[led], n_rows[led], seeds[led]
            )
            tests = NodeTests.join([tests, revised]).take(np.append(chosen, led).argsort())
            chosen = is_split.nonzero()[0]
        self._tests.append(tests)
        children = self._counter.split(nodes.take(chosen), tests, not len(led))
        parents = chosen.repeat(2)
        roots, failures, is_blind = level.roots[parents], level.failures[parents], level.is_blind[parents]
        return _Level(children, roots, child_guides[chosen].ravel(), failures, is_blind, slots[chosen])

    def _find_tests(
        self,
        level: _Level,
        is_open: NDArray[np.bool_],
        is_split: NDArray[np.bool_],
        n_rows: NDArray[np.int64],
        seeds: NDArray[np.int64],
    ) -> tuple[NodeTests, NDArray[np.intp], Slots]:
        """The open nodes' tests that the stop rule accepts, those nodes, and the level's slots.

        Marks the nodes in `is_split`, and brings the level's failures and blindness up to date.
        """
        stop, styles = self._stop, self._styles.take(level.roots)
        observations = np.ceil(n_rows * self._scoring.evidence).astype(np.int64)
        is_weighted = not self._scoring.has_repeats or self._scoring.evidence < 1
        samples = self._chooser.search.sample_sizes(observations, is_weighted)
        if self._scoring.has_repeats:
            samples = np.minimum(samples, n_rows)
        styles["max_probes"] = PROBES_A_LEVEL * (n_rows / self._levels[0][1][level.roots].clip(1))
        if stop.price is not None:
            bits, worths = self._scoring.impurities(level.nodes.totals)
            impurities = bits * worths
            tree_impurity = self._leaf_impurity + np.bincount(level.roots, impurities, len(self._styles))
            least_falls = np.maximum(stop.price_share * tree_impurity, stop.least_fall)[level.roots]
            prices = np.maximum(least_falls / worths, stop.price)
            prices += stop.gain_a_class * self._scoring.extra_classes(level.nodes.totals)
            # What lies below a node must make up for the tests above it that failed to pay.
            is_open = is_open & (bits > prices * (1 + level.failures))
            # The search sees a sample, and so just a part of each gain.
            styles["charge"] = np.maximum(styles["charge"], prices * np.minimum(samples / observations.clip(1), 1))
        slots = self._counter.count(level.nodes, is_open, level.parent_slots)
        opened = is_open.nonzero()[0]
        request = Request(level.nodes.take(opened), slots[opened], seeds[opened], styles.take(opened), samples[opened])
        choices = self._chooser.choose(self._counter, request)
        chosen = opened[choices.nodes]
        if stop.price is not None:
            pays = choices.merits + styles["charge"][chosen] > prices[chosen]
            level.failures[chosen] = np.where(pays, 0, level.failures[chosen] + 1)
            level.is_blind[chosen] &= choices.merits < styles["charge"][chosen]
            patience = stop.patience * (self._is_narrow | (observations[chosen] <= MAX_PATIENT_ROWS))
            goes_on = (level.failures[chosen] <= patience) | (
                level.is_blind[chosen] & (self.depth <= stop.blind_levels)
            )
            choices = choices.take(goes_on.nonzero()[0])
        elif stop.least_merit is not None:
            weights = self._scoring.weights(level.nodes.totals[chosen]).sum(axis=1)
            choices = choices.take((choices.merits > stop.least_merit * weights).nonzero()[0])
        chosen = opened[choices.nodes]
        is_split[chosen] = True
        if stop.price is not None:
            self._leaf_impurity += np.bincount(level.roots, impurities * ~is_split, len(self._styles))
        return choices.tests, chosen, slots


def _share_done(open_sizes: NDArray[np.int64], n_rows: int, depth: int, stop: StopRule) -> float:
    levels_left = np.minimum(np.log2(open_sizes + 1), min(stop.max_depth or n_rows, n_rows) - depth)
    return depth / (depth + max(float((open_sizes * levels_left).sum()) / n_rows, 0))
