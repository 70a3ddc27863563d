"""From the rules that the search finds to one checklist, with its m set on exact counts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import find_candidates
from fasttree.growth.checklist_search import ChecklistSearch, sample_each_class, weigh_in_strands
from fasttree.growth.counting import Counter
from fasttree.growth.pruning import LEAST_SAVED_BITS, compress
from fasttree.growth.settings import charge_for
from fasttree.kernels import native
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.risk_table import RiskTable
from fasttree.model.tree import Tree

MOST_MATRIX_BITS = 2**31


class ChecklistFitter:
    def __init__(self, builder: Builder, rows: RowSet, positive: int, least_shares: NDArray[np.float64]) -> None:
        self._builder, self._rows, self._positive = builder, rows, positive
        self._scales = builder.chooser.scoring.class_scales
        self._sides = [len(self._scales) - 1 - positive, positive]
        self._floors = np.ceil(least_shares * rows.totals[self._sides] * (1 - 1e-12))

    def search(self, most_conditions: int, is_thorough: bool, report: Callable[[float], None]) -> list[list[Condition]]:
        # A rule that just meets a floor on a sample would miss it on all the rows half the time.
        builder, searched = self._builder, self._rows if self._floors.any() else sample_each_class(self._rows)
        strands = weigh_in_strands(searched, self._positive, self._rows.totals / searched.totals)
        # Effort follows the repeats, so that weights give the rule that repeated rows do.
        n_bits = searched.n_rows if searched.has_repeats else sum(map(len, strands[0]))
        counter, root = Counter.over(builder.binned, [self._rows], builder.workers)
        histograms = counter.count_each(root, int(builder.bins.offsets[-1]))[0, self._sides]
        candidates = find_candidates(histograms, builder.bins, max(MOST_MATRIX_BITS // n_bits, 64))
        if not candidates.conditions:
            return []
        costs = self._scales[self._sides] / self._scales.max()
        search = ChecklistSearch(builder, candidates, strands, n_bits, costs, self._floors)
        found = search.best_of_each_size(most_conditions, is_thorough, report)
        return [[candidates.literal(number) for number in literals] for literals in found]

    def choose(self, rules: list[list[Condition]], pays_for_conditions: bool) -> tuple[Tree, RiskTable]:
        """Set each rule's m on exact counts, and take the best rule. One with no conditions calls every row alike."""
        options, rules = [], [[], *rules]
        for conditions, counts in zip(rules, self._count_reaching(rules), strict=True):
            rows_reaching, units = counts[: len(conditions) + 2, 0], counts[: len(conditions) + 2, 1:]
            reaching = units[:, self._sides] * np.array([len(self._scales) == 2, 1.0])
            wrong = np.column_stack([reaching[:, 0], reaching[0, 1] - reaching[:, 1]])
            errors = (wrong * self._scales[self._sides]).sum(axis=1)
            errors[(reaching[0] - wrong < self._floors).any(axis=1)] = np.inf
            errors[[0, -1] if conditions else []] = np.inf
            m = int(errors.argmin())
            if np.isfinite(errors[m]):
                tree = self._to_tree(conditions, m, counts)
                options.append((float(errors[m]), tree, rows_reaching, reaching))
        if not options:
            raise ValueError(
                "No checklist was found that reaches both min_sensitivity and min_specificity. "
                "Lower one, or raise max_conditions."
            )
        if pays_for_conditions:
            best_size = max(options, key=lambda option: self._bits_saved(option[1]))[1].n_conditions
            options = [option for option in options if option[1].n_conditions <= best_size]
        least = min(option[0] for option in options)
        _, tree, rows_reaching, reaching = next(option for option in options if option[0] <= least * (1 + 1e-12))
        exactly = reaching[:-1] - reaching[1:]
        return tree, RiskTable(self._positive, -np.diff(rows_reaching), exactly[:, 1] / exactly.sum(axis=1).clip(1))

    def _bits_saved(self, tree: Tree) -> float:
        if not tree.n_conditions:
            return LEAST_SAVED_BITS
        return float(compress(tree, self._builder.bins, charge_for(self._builder.bins))[1][0])

    def _count_reaching(self, rules: list[list[Condition]]) -> NDArray[np.int64]:
        """By rule and m: the rows that meet at least m of its conditions, and then the units of each class."""
        rows, tests = self._rows, self._pack([(1, conditions) for conditions in rules])

        def tally(first: int, start: int, stop: int) -> NDArray[np.int64]:
            part = slice(first + start, first + stop)
            weights = None if rows.weights is None else rows.weights[part]
            return native.tally_counts(self._builder.binned, tests, rows.order[part], weights)

        share, cost = self._builder.workers.share_evenly, len(tests.conditions) + 2 * len(rules)
        by_class = [sum(share(partial(tally, a), b - a, cost)) for a, b in pairwise(rows.bounds.tolist())]
        tallies = np.stack(by_class, axis=3)
        counts = np.concatenate([tallies[:, :, int(rows.has_repeats)].sum(axis=2, keepdims=True), tallies[:, :, 1]], 2)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    def _pack(self, tests: list[tuple[int, list[Condition]]]) -> NodeTests:
        return NodeTests.of(tests, np.diff(self._builder.bins.offsets))

    def _to_tree(self, conditions: list[Condition], m: int, reaching: NDArray[np.int64]) -> Tree:
        is_split = np.array([True, False, False] if conditions else [False])
        counts = np.array([reaching[0], reaching[m], reaching[0] - reaching[m]][: len(is_split)])
        tests = self._pack([(m, conditions)] if conditions else [])
        tree = self._builder.chooser.scoring.tree_of(is_split, tests, counts[:, 0].copy(), counts[:, 1:])
        negative, positive = self._sides
        predictions = [tree.predictions[0], positive, negative] if conditions else [negative if m else positive]
        return replace(tree, predictions=np.array(predictions, np.intp))
