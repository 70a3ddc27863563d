"""Local search over whole trees: revise every test, regrow the leaves, prune, and try again from other starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.losses import Loss
from fasttree.growth.pruning import Pruner
from fasttree.growth.revising import Reviser
from fasttree.growth.settings import StopRule, Style
from fasttree.kernels import native
from fasttree.model.tree import Tree

N_PASSES = 2
N_VARIANTS = 6
REGROWTH_DISCOUNT = 0.6  # leaves regrow a little past what pays, for the pruner to choose from
MOST_NEW_LEVELS = 3  # among many classes, chance alone would pay for regrowing every leaf to the bottom
UNPRUNED_PRICE = 1.0
MAX_REFINED_ROWS = 50_000


@dataclass(frozen=True)
class Goal:
    """The least loss plus price for each condition, within the budget if there is one. A price of -1 cuts nothing."""

    loss: Loss
    price: float
    budget: int | None
    is_tight: bool  # whether the budget, more than the price, limits the size

    @property
    def cuts_back(self) -> bool:
        return self.price >= 0 or self.is_tight


class Refiner:
    """Keeps the best tree that it has been offered or has found. Its effort is a fixed number of passes."""

    def __init__(self, builder: Builder, rows: RowSet, style: Style, stop: StopRule, goal: Goal, trees: Tree) -> None:
        self._builder, self._rows, self._style, self._stop, self._goal = builder, rows, style, stop, goal
        self._criteria = builder.chooser.scoring.plain_criteria
        self._best_cost = np.inf
        self._n_attempts = 0
        self._starts = self.offer(trees)
        self._working_price = goal.price if goal.price >= 0 else UNPRUNED_PRICE
        if goal.budget is not None and goal.is_tight:
            # At the margin, a condition must be worth the one that it would push out of the budget.
            low, high = max(goal.budget - 2, 0), goal.budget + 2
            pruner = self._pruner(trees)
            root = int(pruner.costs(pruner.keep(goal.price, goal.budget), goal.price).argmin())
            table = pruner.budgets(max(goal.price, 0), high)
            self._working_price = max(goal.price, 0.01) + (table.cost(root, low) - table.cost(root, high)) / (
                high - low
            )

    def offer(self, trees: Tree, n_kept: int | None = None) -> Tree:
        """Prune some trees and note the best. Returns the best few."""
        pruner = self._pruner(trees)
        keeps = pruner.keep(self._goal.price, self._goal.budget)
        costs, trees = pruner.costs(keeps, self._goal.price), trees.cut_back(keeps)
        ranking = costs.argsort(kind="stable").tolist()
        if costs.min() < self._best_cost * (1 - 1e-9):
            self._best_cost, self.best = costs.min(), trees.take_roots(ranking[:1])
        return trees.take_roots(ranking[:n_kept])

    def polish(self, trees: Tree | None = None) -> None:
        """Revise pruned trees, by default the first ones offered, and go on with the better half each time."""
        trees = trees or self._starts
        regrowth = self._style
        most_new_levels = MOST_NEW_LEVELS if self._goal.cuts_back and not self._goal.is_tight else None
        if self._goal.cuts_back:
            # Under a budget a new test starts as one condition, and gains more only if they lower the true loss.
            regrowth = Style(self._criteria[0], 1 if self._goal.is_tight else regrowth.max_test_size, regrowth.charge)
        for _ in range(N_PASSES):
            if trees.n_conditions and self._best_cost > 0:
                reviser = Reviser(trees, np.arange(trees.n_roots))
                reviser.improve_with(
                    self._builder.chooser,
                    self._goal.loss.stakes(trees, self._builder.chooser.scoring),
                    native.surcharges(trees.tests, self._builder.bins.offsets),
                    Style("agreement", self._style.max_test_size, self._working_price),
                )
                trees = self.offer(
                    self._grow([regrowth] * trees.n_roots, reviser, most_new_levels), max(trees.n_roots // 2, 1)
                )

    def restart(self) -> None:
        """Grow new trees, whose nodes each see a random half of the columns."""
        self.polish(self.offer(self._grow(self._variants(), None)))

    def regrow(self) -> None:
        """Grow some subtrees of the best tree again in the same way."""
        nodes = np.flatnonzero(self.best.first_child >= 0)[1:]
        if len(nodes):
            # Drawn by the root of their rows, so that small subtrees get their turn.
            shares = np.sqrt(self.best.n_rows[nodes]).astype(np.int64)
            drawn = native.draw(nodes.astype(np.int32), N_VARIANTS * shares, N_VARIANTS, self._n_attempts)
            reviser = Reviser(self.best, np.zeros(N_VARIANTS, np.intp), drawn)
            self.polish(self.offer(self._grow(self._variants(), reviser)))

    def _variants(self) -> list[Style]:
        charge = max(self._style.charge, 2 * self._working_price)
        sizes = [1, 1, self._style.max_test_size]
        return [Style(self._criteria[i % 2], sizes[i % 3], charge, column_share=0.5) for i in range(N_VARIANTS)]

    def _grow(self, styles: list[Style], reviser: Reviser | None, most_new_levels: int | None = None) -> Tree:
        self._n_attempts += 1
        stop = replace(self._stop, most_new_levels=most_new_levels)
        if self._goal.cuts_back:
            stop = replace(stop, price=REGROWTH_DISCOUNT * (stop.price or 0), price_share=0, patience=1, blind_levels=0)
            stop = self._goal.loss.stop_at(REGROWTH_DISCOUNT * self._working_price, stop)
        if self._goal.budget:  # a deeper test could never be kept
            stop = replace(stop, max_depth=min(stop.max_depth or self._goal.budget, self._goal.budget))
        return self._builder.grow([self._rows] * len(styles), styles, stop, reviser, self._n_attempts)

    def _pruner(self, trees: Tree) -> Pruner:
        least_rows = self._builder.chooser.scoring.least_rows
        return Pruner(trees, self._goal.loss.of_leaves(trees), self._builder.bins, least_rows)


def refine(
    builder: Builder, rows: RowSet, style: Style, stop: StopRule, goal: Goal, trees: Tree, n_searches: int
) -> Tree:
    """The best of some trees once they are pruned, and of those that so many rounds of local search find."""
    refiner = searcher = Refiner(builder, rows, style, stop, goal, trees)
    if not n_searches:
        return refiner.best
    sampler, sample = builder.sample(rows, MAX_REFINED_ROWS)
    if sample is not rows:
        price = goal.price * (sample.n_rows / rows.n_rows) if goal.price > 0 else goal.price
        starts = sampler.count(trees, [sample] * trees.n_roots)
        searcher = Refiner(sampler, sample, style, stop, replace(goal, price=price), starts)
    rounds: list[Callable[[], None]] = [searcher.polish]
    if goal.is_tight:
        rounds += [searcher.restart, *[searcher.regrow] * n_searches]
    for search in rounds[:n_searches]:
        search()
    if searcher is not refiner:
        refiner.offer(builder.count(searcher.best, [rows]))
    return refiner.best
