"""From the conditions that the search finds to one checklist, with its m set on exact counts.

Arrays by side have the negative class and then the positive.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.effective_rows import EffectiveRows
from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import find_candidates
from fasttree.growth.checklist_floors import Floors, Optimism
from fasttree.growth.checklist_search import ChecklistSearch, Found, Goal, sample_each_class, weigh_in_strands
from fasttree.growth.checklist_selection import Checklist, select_under_floors, select_without_floors, supported
from fasttree.growth.checklist_thresholds import Test, ThresholdShifter
from fasttree.growth.counting import Counter
from fasttree.growth.pruning import LEAST_SAVED_BITS, compress
from fasttree.growth.settings import charge_for
from fasttree.kernels import native
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.risk_table import RiskTable
from fasttree.model.tree import Tree

MAX_MATRIX_BITS = 2**31
DEFAULT_MAX_CONDITIONS = 12
PRIOR_ROWS = 0.5  # of each class in each leaf, after Jeffreys, so that no new row is thought impossible
ROWS, UNITS = range(2)


class ChecklistFitter:
    def __init__(
        self, builder: Builder, rows: RowSet, effective: EffectiveRows, positive: int, floors: NDArray[np.float64]
    ) -> None:
        self._builder, self._rows, self._effective, self._positive = builder, rows, effective, positive
        self._sides = [len(rows.totals) - 1 - positive, positive]
        self._floors = Floors(floors, self._by_side(rows.totals), self._by_side(effective.by_class))
        self._has_floor = bool(floors.any())
        self._costs = _error_costs(builder.chooser.scoring.class_scales[self._sides], self._floors)
        self._mdl_penalty = charge_for(builder.bins)

    def fit(self, max_conditions: int | None, report: Callable[[float], None]) -> tuple[Tree, RiskTable]:
        is_capped = max_conditions is not None
        search = partial(self._search, max_conditions or DEFAULT_MAX_CONDITIONS, report)
        if self._has_floor:
            chosen = self._fit_under_floors(search, is_capped)
        else:
            found = search(is_capped)
            checklists = self._score([[], *found.cheapest, *found.purest])
            chosen = select_without_floors(checklists, wants_optimum=is_capped and found.is_complete)
        return self._to_tree(chosen), self._to_risk_table(chosen)

    def _fit_under_floors(self, search: Callable[[bool], Found], is_capped: bool) -> Checklist:
        # A thorough search mostly finds luckier rules, so it is only the last resort before an error.
        for is_thorough in (False, True):
            found = search(is_thorough)
            constants, blind = self._score([[]]), self._score(found.purest)
            aimed = self._score(found.cheapest, aims_at_floors=True)
            # Conditions that do not pay are there by luck, which a floor cannot afford. But a cap asks for some rule.
            trusted = supported(blind if is_capped else constants + blind)
            trusted += self._shift_to_floors(trusted)
            if chosen := select_under_floors(trusted, constants + blind + aimed):
                return chosen
        nearest = min(trusted + constants + blind + aimed, key=lambda each: (each.shortfall, each.errors))
        raise ValueError(self._describe_nearest(nearest))

    def _search(self, max_conditions: int, report: Callable[[float], None], is_thorough: bool) -> Found:
        if not self._floors.totals.all():
            return Found([], [])
        # A rule that just meets a floor on a sample would miss it on all the rows half the time.
        builder, searched = self._builder, self._rows if self._has_floor else sample_each_class(self._rows)
        strands = weigh_in_strands(searched, self._positive, self._rows.totals / searched.totals)
        # Effort follows the repeats, so that weights give the rule that repeated rows do.
        n_bits = searched.n_rows if searched.has_repeats else sum(map(len, strands[0]))
        candidates = find_candidates(self._histograms, builder.bins, max(MAX_MATRIX_BITS // n_bits, 64))
        if not candidates.conditions:
            return Found([], [])
        search = ChecklistSearch(builder, candidates, strands, n_bits, Goal(self._costs, self._floors, self._bits))
        return search.best_of_each_size(max_conditions, is_thorough, report)

    @cached_property
    def _histograms(self) -> NDArray[np.int64]:
        builder = self._builder
        counter, root = Counter.over(builder.binned, [self._rows], builder.workers)
        return counter.count_each(root, int(builder.bins.offsets[-1]))[0, self._sides]

    def _shift_to_floors(self, checklists: list[Checklist]) -> list[Checklist]:
        """With their thresholds moved until they just meet one floor, or are as safe from one of two as the other."""
        shifter, floors = ThresholdShifter(self._histograms, self._builder.bins), self._floors
        movable = [each for each in checklists if any(map(shifter.can_shift, each.conditions))]
        if not movable:
            return []
        targets = np.array([floors.on_new_rows(each.optimism) for each in movable])

        def is_loose_enough(tests: list[Test]) -> NDArray[np.bool_]:
            reaching = self._count_reaching([conditions for _, conditions in tests])
            right = self._right(reaching[np.arange(len(tests)), UNITS, [m for m, _ in tests]])
            specificity, sensitivity = floors.surpluses(right, targets).T
            return sensitivity >= specificity if floors.shares[1] else specificity < 0

        tight, loose = shifter.bracket([(each.m, each.conditions) for each in movable], is_loose_enough)
        tests = tight * bool(floors.shares[0]) + loose * bool(floors.shares[1])
        return self._score([conditions for _, conditions in tests], only_ms=[m for m, _ in tests])

    def _bits(self, conditions: list[Condition], size: int) -> float:
        """To name a rule of this size that has these conditions among its own."""
        for_categories = native.surcharges(self._pack([(1, conditions)]), self._builder.bins.offsets)[0]
        return size * self._mdl_penalty + float(for_categories)

    def _count_reaching(self, sets: list[list[Condition]]) -> NDArray[np.int64]:
        """By set, ROWS or UNITS, count and class: what meets at least that many of its conditions."""
        rows, tests = self._rows, self._pack([(1, conditions) for conditions in sets])

        def tally(first: int, start: int, stop: int) -> NDArray[np.int64]:
            part = slice(first + start, first + stop)
            weights = None if rows.weights is None else rows.weights[part]
            return native.tally_counts(self._builder.binned, tests, rows.order[part], weights)

        share, cost = self._builder.workers.share_evenly, len(tests.conditions) + 2 * len(sets)
        by_class = [sum(share(partial(tally, a), b - a, cost)) for a, b in pairwise(rows.bounds.tolist())]
        tallies = np.stack(by_class, axis=3).swapaxes(1, 2)[:, [UNITS if rows.has_repeats else ROWS, UNITS]]
        return tallies[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]

    def _right(self, units_reaching: NDArray[np.int64]) -> NDArray[np.float64]:
        """By side: the units that a rule gets right, from those of each class that it answers yes."""
        yes = self._by_side(units_reaching).astype(np.float64)
        return np.column_stack([self._floors.totals[0] - yes[:, 0], yes[:, 1]])

    def _score(
        self, sets: list[list[Condition]], aims_at_floors: bool = False, only_ms: list[int] | None = None
    ) -> list[Checklist]:
        """The checklists that each set of conditions makes: with any m, or with the one given for it."""
        checklists = []
        for index, reaching in enumerate(self._count_reaching(sets) if sets else []):
            scored = self._score_each_m(sets[index], reaching[:, : len(sets[index]) + 2], aims_at_floors)
            checklists += [each for each in scored if only_ms is None or each.m == only_ms[index]]
        return checklists

    def _score_each_m(
        self, conditions: list[Condition], reaching: NDArray[np.int64], aims_at_floors: bool
    ) -> list[Checklist]:
        """Wherever a yes raises the risk. With no conditions, there is one that calls each class."""
        floors, bits = self._floors, self._bits(conditions, len(conditions))
        right, optimism = self._right(reaching[UNITS]), Optimism(bits, aims_at_floors)
        raises_risk = (right / floors.totals.clip(1)).sum(axis=1) > 1
        errors = ((floors.totals - right) * self._costs).sum(axis=1)
        constant_errors = (floors.totals * self._costs).min()
        decides = self._has_floor | (errors < constant_errors * (1 - 1e-12))
        shortfalls = ((floors.on_training_rows - right) / floors.totals.clip(1))[:, floors.shares > 0]
        saved = self._explained_bits(reaching) - bits if conditions else np.full(2, float(LEAST_SAVED_BITS))
        return [
            Checklist(
                conditions=conditions,
                m=m,
                reaching=reaching,
                right=right[m],
                optimism=optimism,
                saved_bits=float(saved[m]),
                errors=float(errors[m] if decides[m] else constant_errors),
                decides=bool(decides[m]),
                shortfall=float(shortfalls[m].max(initial=0)),
                margin=floors.margin(right[m], optimism),
            )
            for m in (np.flatnonzero(raises_risk).tolist() if conditions else (1, 0))
        ]

    def _explained_bits(self, reaching: NDArray[np.int64]) -> NDArray[np.float64]:
        """By m. Evidence is counted in each class's effective rows, since `class_weight` adds none."""
        yes = reaching[UNITS] * (self._effective.by_class / self._rows.totals)
        n_stumps = len(yes)
        weights = np.concatenate([yes[[0] * n_stumps], np.stack([yes, yes[0] - yes], axis=1).reshape(-1, 2)])
        is_split = np.arange(3 * n_stumps) < n_stumps
        stumps = Tree.from_splits(is_split, self._pack([(0, [])] * n_stumps), np.ones(len(weights), np.int64), weights)
        return compress(stumps, self._builder.bins, mdl_penalty=0)[1]

    def _to_tree(self, checklist: Checklist) -> Tree:
        conditions, m, reaching = checklist.conditions, checklist.m, checklist.reaching
        is_split = np.array([True, False, False] if conditions else [False])
        rows, units = np.stack([reaching[:, 0], reaching[:, m], reaching[:, 0] - reaching[:, m]][: len(is_split)], 1)
        tests = self._pack([(m, conditions)] if conditions else [])
        tree = self._builder.chooser.scoring.tree_of(is_split, tests, rows.sum(axis=1), units)
        if conditions:
            tree = self._shrink(tree, checklist)
        if not self._has_floor:
            return tree
        negative, positive = self._sides
        predictions = [tree.predictions[0], positive, negative] if conditions else [negative if m else positive]
        return replace(tree, predictions=np.array(predictions, np.intp))

    def _shrink(self, tree: Tree, checklist: Checklist) -> Tree:
        """Towards the root, by a row for each of the rule's bits if chance could explain it, and less as it cannot."""
        weights, bits = tree.class_weights * self._effective.evidence, checklist.optimism.bits
        weights[1:] += PRIOR_ROWS
        strength = bits * bits / (bits + max(checklist.saved_bits, 0))
        return replace(replace(tree, class_weights=weights).shrunk(strength), class_weights=tree.class_weights)

    def _to_risk_table(self, checklist: Checklist) -> RiskTable:
        rows, units = self._by_side(-np.diff(checklist.reaching, axis=1))
        specificity, sensitivity = (
            self._floors.rate(side, checklist.right[side], checklist.optimism) for side in range(2)
        )
        risks = units[:, 1] / units.sum(axis=1).clip(1)
        return RiskTable(self._positive, rows.sum(axis=1), risks, rows[:, 1], sensitivity, specificity)

    def _describe_nearest(self, nearest: Checklist) -> str:
        specificity, sensitivity = nearest.right / self._floors.totals.clip(1)
        return (
            f"No checklist was found that reaches both min_sensitivity={self._floors.shares[1]:g} and "
            f"min_specificity={self._floors.shares[0]:g}, even on the training rows. The best pair found is a "
            f"sensitivity of {sensitivity:.3f} with a specificity of {specificity:.3f}. "
            "Lower a floor, or raise max_conditions."
        )

    def _by_side(self, by_class: NDArray[Any]) -> NDArray[Any]:
        """Along the last axis. A lone class is the positive one."""
        return by_class[..., self._sides] * np.array([by_class.shape[-1] == 2, True])

    def _pack(self, tests: list[tuple[int, list[Condition]]]) -> NodeTests:
        return NodeTests.of(tests, np.diff(self._builder.bins.offsets))


def _error_costs(scales: NDArray[np.float64], floors: Floors) -> NDArray[np.float64]:
    """Of a wrong unit. Under one floor the other class weighs no less in all, or a rare one would be given up."""
    costs = scales / scales.max()
    if np.count_nonzero(floors.shares) == 1:
        guarded = int(floors.shares.argmax())
        even = costs[guarded] * floors.totals[guarded] / max(floors.totals[1 - guarded], 1)
        costs[1 - guarded] = max(costs[1 - guarded], even)
    return costs
