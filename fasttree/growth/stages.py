"""The stages of learning an m-of-n tree, and how much of each a table of a given size gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from fasttree.data.copies import hash_columns
from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import MOST_PATIENT_COLUMNS, Builder
from fasttree.growth.losses import loss_for
from fasttree.growth.path import trace_path
from fasttree.growth.pruning import LEAST_SAVED_BITS, Pruner, compress
from fasttree.growth.refinement import Goal, Refiner
from fasttree.growth.settings import SearchSettings, StopRule, Style, charge_for
from fasttree.growth.smoothing import Smoother
from fasttree.growth.validation import LEAST_PRICE, Judge, Verdict
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

N_FOLDS = 5
SMALL_ROWS = 5_000  # up to here every fold is used
MEDIUM_ROWS = 20_000  # up to here two folds are, and soft tests are tried
MOST_JUDGED_ROWS = 200_000  # up to here one is
MOST_JUDGED_CELLS = 4_000_000
LEAST_REVISED_ROWS = 700  # with fewer, revising a tree that has room to spare only fits their noise
LEAST_REVISED_SOFT_ROWS = 3_000
MOST_REFINED_ROWS = 50_000
N_REGROWTHS = 5
MOST_SMOOTHED_CELLS = 250_000
MOST_SMOOTHED_REFINED = 64  # conditions

# Set by cross-validation over data sets; docs/accuracy.md says which.
SOFTNESS = 0.2
ERROR_SHARE, BUDGET_ERROR_SHARE = 0.5, 0.7
THRIFT = 0.02
SMOOTHING_LEEWAY = 6  # over the root of the rows: the best tree's score flatters it, as the folds chose it
# Any tree at all must beat a leaf by this many standard errors on held-out rows, or else compress the labels.
LEAST_SIGNIFICANCE = 2.4

# Growth passes over a test that gains less than a share of the tree's impurity.
PRICE_SHARE, LARGE_PRICE_SHARE = 3e-5, 1e-4
NUMERIC_PRICE = 2.0  # numbers are never pure, and nodes of two rows would always gain the least price
BUDGET_PRICE_SHARE = 0.02  # for a whole budget's worth of such tests

GROWTH_SHARE = 0.7  # of the progress bar


def is_large(n_rows: int, n_columns: int) -> bool:
    """Whether a table is learned without folds."""
    return n_rows > MEDIUM_ROWS and (n_rows > MOST_JUDGED_ROWS or n_rows * n_columns > MOST_JUDGED_CELLS)


def search_for(n_rows: int, is_exact: bool) -> SearchSettings:
    """A small table gets a wider search, which finds pairs of columns that say nothing alone."""
    if n_rows <= MEDIUM_ROWS:
        return SearchSettings(is_exact, n_seeds=6, beam_width=3)
    return SearchSettings(is_exact, least_probed_rows=n_rows / 32 if n_rows > MOST_JUDGED_ROWS else 0)


@dataclass(frozen=True)
class Options:
    criterion: str
    max_test_size: int
    max_depth: int | None
    budget: int | None
    prunes: bool
    refines: bool


def learn(
    builder: Builder, rows: RowSet, options: Options, report: Callable[[float], None]
) -> tuple[Tree, SizePath | None]:
    max_test_size = options.max_test_size if options.budget is None else min(options.max_test_size, options.budget)
    style = Style(options.criterion, max(max_test_size, 1), charge_for(builder.bins))
    if not options.prunes and not options.refines and options.budget is None:
        return builder.grow([rows], [style], StopRule(options.max_depth), report=report), None
    stages = _Stages(builder, rows, options, style, report)
    return stages.learn_pruned() if options.prunes else (stages.learn_unpruned(), None)


class _Stages:
    def __init__(
        self, builder: Builder, rows: RowSet, options: Options, style: Style, report: Callable[[float], None]
    ) -> None:
        self._builder, self._options, self._style, self._report = builder, options, style, report
        self._n_rows = n_rows = rows.n_rows
        self._is_large = is_large(n_rows, builder.binned.n_columns)
        # In order of content, folds and samples do not depend on the order that the rows came in.
        self._rows = (
            rows if self._is_large else rows.sorted_by(hash_columns(builder.binned.raw, builder.workers)[rows.order])
        )
        self._error_share = ERROR_SHARE if options.budget is None else BUDGET_ERROR_SHARE
        self._stop = StopRule(options.max_depth)
        if options.prunes or options.budget is not None:
            share = BUDGET_PRICE_SHARE / max(options.budget, 1) if options.budget is not None else PRICE_SHARE
            price = (NUMERIC_PRICE if builder.chooser.scoring.is_numeric else LEAST_PRICE) if options.prunes else 0
            if self._is_large and options.prunes:
                price, share = style.charge, max(share, LARGE_PRICE_SHARE)
            elif n_rows > MEDIUM_ROWS and options.prunes:
                share = max(share, LARGE_PRICE_SHARE)
            # Between these sizes the price is so low that chance alone carries growth on.
            is_patient = n_rows <= MEDIUM_ROWS or self._is_large or builder.binned.n_columns <= MOST_PATIENT_COLUMNS
            self._stop = StopRule(options.max_depth, price=price, price_share=share, patience=2 * is_patient)

    def learn_unpruned(self) -> Tree:
        budget = self._options.budget
        styles = [self._style] if budget is None else self._with_singles([self._style])
        trees = self._builder.grow([self._rows] * len(styles), styles, self._stop, report=self._report_growth)
        loss = loss_for(trees, trees, self._error_share)
        return self._refine(trees, Goal(loss, -1, budget, budget is not None), self._options.refines)

    def learn_pruned(self) -> tuple[Tree, SizePath]:
        budget, styles = self._options.budget, self._styles()
        judge = self._grow_and_judge(styles)
        forest = judge.pruner.tree
        verdict = judge.choose(THRIFT if budget is None else 0)
        if not self._is_large and judge.significance(verdict) < LEAST_SIGNIFICANCE:
            saved = compress(forest, judge.loss, self._builder.bins, self._style.charge)[1][: len(styles)]
            if saved.max() < LEAST_SAVED_BITS:
                verdict = replace(verdict, price=2 * judge.pruner.leaf_costs[0] + 1, size=0)
            elif verdict.size == 0:
                verdict = replace(verdict, style=int(saved.argmax()), price=self._style.charge / 2)
        is_tight = budget is not None and verdict.size > budget
        if is_tight:
            verdict = replace(verdict, style=judge.choose(0, budget).style)
        strength = judge.best_strength(verdict, budget) if not self._is_large else judge.loss.unjudged_strength
        tree = self._learn_smoothed(judge, verdict, is_tight)
        if tree is None:
            refines = self._options.refines and self._gains_by_revising(styles[verdict.style], is_tight)
            trees = forest.take_roots(range(len(styles)) if is_tight and refines else [verdict.style])
            tree = self._refine(trees, Goal(judge.loss, verdict.price, budget, is_tight), refines).shrunk(strength)
        return tree, trace_path(judge, tree, verdict, strength, budget)

    def _learn_smoothed(self, judge: Judge, verdict: Verdict, is_tight: bool) -> Tree | None:
        """A tree learned from a forest, if the table is small and no tree does clearly better than the forest."""
        n_cells = self._n_rows * self._builder.binned.n_columns
        is_small = self._n_rows <= SMALL_ROWS and n_cells <= MOST_SMOOTHED_CELLS
        if not (self._options.refines and self._rows.steps is not None and is_small and verdict.size):
            return None
        smoother = Smoother(self._builder, self._rows)
        if smoother.held_error >= judge.least_error(verdict) * (1 + SMOOTHING_LEEWAY / self._n_rows**0.5):
            return None
        builder, rows = smoother.enlarge()
        budget = self._options.budget
        size = verdict.size if budget is None else min(2 * verdict.size, budget)
        options = replace(
            self._options, budget=size, prunes=False, refines=budget is not None and size <= MOST_SMOOTHED_REFINED
        )
        tree = _Stages(builder, rows, options, self._style, self._report).learn_unpruned()
        counted = self._builder.count(tree, [self._rows])
        counted = replace(counted, predictions=tree.predictions * 2.0 ** (self._rows.n_bits - rows.n_bits))
        least_rows = self._builder.chooser.scoring.least_rows
        return counted.cut_back(Pruner(counted, judge.loss.of_leaves(tree), builder.bins, least_rows).keep(-1))

    def _gains_by_revising(self, style: Style, is_tight: bool) -> bool:
        # Revising strips a soft test of the spare conditions that it was chosen for.
        if style.softness:
            return is_tight and self._n_rows >= LEAST_REVISED_SOFT_ROWS
        return is_tight or (self._n_rows >= LEAST_REVISED_ROWS and not self._is_large)

    def _styles(self) -> list[Style]:
        style, options = self._style, self._options
        styles = [style]
        if options.refines and style.max_test_size > 1 and self._n_rows <= MEDIUM_ROWS:
            discounts = [0.5] if options.budget is None else [0.5, 0.15]
            styles += [replace(style, charge=style.charge * discount, softness=SOFTNESS) for discount in discounts]
        if options.budget is not None or (options.refines and not self._is_large):
            styles = self._with_singles(styles)
        return styles

    def _with_singles(self, styles: list[Style]) -> list[Style]:
        criterion = self._builder.chooser.scoring.plain_criteria[0] if self._options.refines else self._style.criterion
        single = Style(criterion, 1, self._style.charge)
        return styles if single in styles else [*styles, single]

    def _grow_and_judge(self, styles: list[Style]) -> Judge:
        builder, n_styles = self._builder, len(styles)
        n_folds = N_FOLDS if self._n_rows <= SMALL_ROWS else 2 if self._n_rows <= MEDIUM_ROWS else 1
        folds = [self._rows.fold(index, N_FOLDS) for index in range(0 if self._is_large else n_folds)]
        row_sets = [self._rows] * n_styles + [training for training, _ in folds] * n_styles
        all_styles = styles + [style for style in styles for _ in folds]
        forest = builder.grow(row_sets, all_styles, self._stop, report=self._report_growth)
        held = builder.count(forest, [held for _, held in folds] * n_styles, n_styles) if folds else forest
        loss = loss_for(forest, held, self._error_share)
        if not folds:
            # What compresses this many targets does about as well on new rows.
            keeps, _ = compress(forest, loss, builder.bins, self._style.charge + LEAST_SAVED_BITS)
            forest = held = forest.cut_back(keeps)
        return Judge(Pruner(forest, loss.of_leaves(forest), builder.bins), held, n_styles, loss)

    def _refine(self, trees: Tree, goal: Goal, refines: bool) -> Tree:
        builder, rows = self._builder, self._rows
        refiner = Refiner(builder, rows, self._style, self._stop, goal, trees)
        if not refines:
            return refiner.best
        worker = refiner
        if self._n_rows > MOST_REFINED_ROWS:
            builder, rows = builder.sample(rows, MOST_REFINED_ROWS)
            price = goal.price * rows.n_rows / self._n_rows if goal.price > 0 else goal.price
            trees = builder.count(trees, [rows] * trees.n_roots)
            worker = Refiner(builder, rows, self._style, self._stop, replace(goal, price=price), trees)
        steps: list[Callable[[], None]] = [worker.polish]
        if goal.is_tight:
            steps += [worker.restart, *[worker.regrow] * N_REGROWTHS]
        for done, step in enumerate(steps):
            self._report(GROWTH_SHARE + (1 - GROWTH_SHARE) * done / len(steps))
            step()
        if worker is not refiner:
            refiner.offer(self._builder.count(worker.best, [self._rows]))
        return refiner.best

    def _report_growth(self, share_done: float) -> None:
        self._report(GROWTH_SHARE * share_done)
