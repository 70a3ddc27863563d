"""Learning an m-of-n tree: follow the plan to grow candidates, and keep the one that held-out rows select."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree.data.copies import Copies
from fasttree.data.row_sets import RowSet
from fasttree.data.sampled_copies import SampledCopies
from fasttree.growth import pockets
from fasttree.growth.builder import Builder
from fasttree.growth.distillation import distil
from fasttree.growth.forests import add_counts, join_trees, raise_subtrees
from fasttree.growth.losses import Loss, loss_for, rests_on_outliers
from fasttree.growth.path import trace_path
from fasttree.growth.plan import Options, Plan, Shape, make_plan
from fasttree.growth.pruning import Pruner
from fasttree.growth.refinement import Goal, refine
from fasttree.growth.revising import Reviser
from fasttree.growth.selection import Candidates, Selection, or_leaf, select
from fasttree.growth.settings import charge_for
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

Report = Callable[[float], None]

GROWTH_SHARE = 0.7  # of the progress bar


def observations_by_class(rows: RowSet, copies: Copies | SampledCopies | None) -> NDArray[np.int64]:
    """Without pruning, copies are not looked for."""
    return rows.copies_by_class if copies is None else copies.observations_by_class


def plan_for(builder: Builder, rows: RowSet, copies: Copies | SampledCopies | None, options: Options) -> Plan:
    by_class = observations_by_class(rows, copies)
    n_rows, n_columns, is_numeric = int(by_class.sum()), builder.binned.n_columns, builder.chooser.scoring.is_numeric
    n_minority = n_rows if is_numeric else n_rows - int(by_class.max())
    n_classes, is_at_hand = 0 if is_numeric else int(np.count_nonzero(by_class)), isinstance(copies, Copies)
    return make_plan(Shape(n_rows, n_columns, n_minority, n_classes, is_at_hand, charge_for(builder.bins)), options)


def learn_unpruned(builder: Builder, rows: RowSet, plan: Plan, report: Report) -> Tree:
    """Nothing is held out. A cap keeps the tests that fit the training rows best."""
    builder, cap = builder.with_search(plan.search), plan.max_conditions
    trees = builder.grow([rows] * len(plan.configurations), plan.configurations, plan.stop, report=report)
    if cap is None and not plan.n_searches:
        return trees
    goal = Goal(loss_for(trees, trees, plan.error_cost), -1, cap, cap is not None)
    return refine(builder, rows, plan.configurations[0], plan.stop, goal, trees, plan.n_searches)


class PrunedFit:
    """Every stage runs on each fold's training rows as on the model's, so that its result can be validated."""

    def __init__(self, builder: Builder, copies: Copies | SampledCopies, plan: Plan, outlier_steps: list[int]) -> None:
        """`outlier_steps` are the winsorised targets that several rows have."""
        self._plan, self._all_rows, self._undiscounted = plan, copies.rows, builder
        copies, scoring = copies.truncated(), builder.chooser.scoring
        self._evidence = copies.evidence(scoring.class_scales)
        self._builder = builder.with_search(plan.search).with_scoring(scoring.discounted(self._evidence))
        self._heaviest = copies.heaviest(scoring.class_scales[0] * self._evidence)
        self._rare = outlier_steps + pockets.rare_classes(copies.rows.totals, copies.observations_by_class)
        training, self._held = zip(*(copies.fold(index, plan.n_folds) for index in range(plan.n_held_out)), strict=True)
        self._row_sets = [copies.rows, *training] if plan.refits else list(training)

    def learn(self, report: Report) -> tuple[Tree, SizePath]:
        plan, cap = self._plan, self._plan.max_conditions
        offered = [self._grow(lambda share: report(GROWTH_SHARE * share))]
        selection = select(offered, plan.size_penalty, cap)
        if plan.distils and selection.evidence > 0:
            offered.append(self._distil(selection))
        if plan.n_searches and selection.evidence > 0 and _is_held_back(offered[0], cap):
            offered.append(self._refine(selection, lambda share: report(GROWTH_SHARE + (1 - GROWTH_SHARE) * share)))
        if len(offered) > 1:
            selection = select(offered, plan.size_penalty, cap)
        chosen, strength = or_leaf(selection, offered, plan.shape.mdl_penalty), selection.strength
        return trace_path(offered, chosen, strength, cap, partial(self._finish, strength=strength))

    def _grow(self, report: Report) -> Candidates:
        builder, configurations, start = self._builder, self._plan.configurations, None
        if self._rare:
            chains = pockets.isolate(builder, self._row_sets, self._rare, configurations[0])
            start = Reviser(join_trees(chains), np.arange(len(chains)).repeat(len(configurations)))
        row_sets = [rows for rows in self._row_sets for _ in configurations]
        trees = builder.grow(row_sets, configurations * len(self._row_sets), self._plan.stop, start, report=report)
        return self._offer(trees if trees.moments is None else self._without_outliers(trees, row_sets))

    def _without_outliers(self, trees: Tree, row_sets: list[RowSet]) -> Tree:
        assert trees.moments is not None
        errors = (trees.class_weights[:, 0] * trees.moments[:, 1] ** 2)[trees.first_child < 0].sum() / trees.n_roots
        # A row whose error is less than a test must gain did not earn one, and is not worth counting again for.
        removed = rests_on_outliers(trees, self._heaviest, self._plan.stop.price_share * errors)
        return self._builder.count(raise_subtrees(trees, removed), row_sets) if removed.any() else trees

    def _distil(self, selection: Selection) -> Candidates:
        trees = distil(self._builder, self._row_sets, self._plan, max(selection.subtree.size, 1), self._heaviest)
        return self._offer(trees, selection.subtree.candidates.loss, is_distilled=True)

    def _refine(self, selection: Selection, report: Report) -> Candidates:
        plan, grown, refined = self._plan, selection.subtree.candidates, []
        goal, n = Goal(grown.loss, selection.alpha, plan.max_conditions, is_tight=True), grown.n_configurations
        for index, rows in enumerate(self._row_sets):
            report(index / len(self._row_sets))
            starts = grown.pruner.tree.take_roots(range(index * n, (index + 1) * n))
            n_searches = 1 if index else plan.n_searches
            refined.append(refine(self._builder, rows, plan.configurations[0], plan.stop, goal, starts, n_searches))
        return self._offer(join_trees(refined), grown.loss)

    def _offer(self, trees: Tree, loss: Loss | None = None, is_distilled: bool = False) -> Candidates:
        builder, n_configurations = self._builder, trees.n_roots // len(self._row_sets)
        row_sets = [rows for rows in self._held for _ in range(n_configurations)]
        held = builder.count(trees, row_sets, trees.n_roots - len(row_sets))
        loss = loss or loss_for(trees, held, self._plan.error_cost)
        pruner = Pruner(trees, loss.of_leaves(trees), builder.bins, builder.chooser.scoring.least_rows)
        return Candidates(pruner, held, n_configurations, loss, is_distilled)

    def _finish(self, candidates: Candidates, tree: Tree, held: Tree, strength: float) -> Tree:
        """With the counts of all the rows, and predictions that are shrunk by the evidence that those hold."""
        if self._evidence == 1 and not candidates.is_distilled:
            return candidates.shrunk(add_counts(tree, held), strength)
        counted = self._undiscounted.count(tree, [self._all_rows])
        if candidates.is_distilled:
            return replace(counted, predictions=tree.predictions)
        shrunk = candidates.shrunk(replace(counted, class_weights=counted.class_weights * self._evidence), strength)
        return replace(shrunk, class_weights=counted.class_weights)


def _is_held_back(grown: Candidates, cap: int | None) -> bool:
    """Whether the cap, more than the held-out loss, limits the size. Only then does local search pay."""
    return cap is not None and select([grown], 0, None).subtree.size > cap
