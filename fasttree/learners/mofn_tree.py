"""What the m-of-n classifier and regressor share: their parameters' meaning, and the size path."""

import sys
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from fasttree.data.copies import Copies
from fasttree.data.sampled_copies import SampledCopies, find_copies
from fasttree.data.targets import Targets
from fasttree.growth import stages
from fasttree.growth.builder import Builder
from fasttree.growth.plan import Options
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.learners import checks
from fasttree.learners.tree_estimator import Training, TreeEstimator
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree


class MofNTree(TreeEstimator):
    _criteria: ClassVar[tuple[str, ...]]
    _scoring: ClassVar[type[Scoring]]
    _path_columns: ClassVar[tuple[str, str]]

    max_test_size: int
    max_conditions: int | None
    prune: bool
    refine: bool
    max_bins: int | None
    criterion: str
    max_depth: int | None
    min_samples_leaf: int | float
    random_state: Any
    size_path_: SizePath | None

    def _options(self) -> Options:
        return Options(
            checks.check_choice("criterion", self.criterion, self._criteria),
            checks.check_whole("max_test_size", self.max_test_size, 1),
            checks.check_limit("max_depth", self.max_depth, 1),
            checks.check_limit("max_conditions", self.max_conditions, 0),
            checks.check_flag("prune", self.prune),
            checks.check_flag("refine", self.refine),
        )

    def _builder(self, prepare: Callable[..., Builder], targets: Targets) -> Builder:
        """`prepare` is Builder.prepare, with its table, rows and workers given."""
        rows = targets.rows
        max_bins = checks.check_limit("max_bins", self.max_bins, 2, 65_535)
        return prepare(
            max_bins=max_bins or 255,
            scoring=self._scoring.of(targets, checks.check_least_rows(self.min_samples_leaf, rows.n_rows)),
            search=SearchSettings(is_exact=max_bins is None),
            seed=checks.check_seed(self.random_state),
        )

    def _find_copies(self, training: Training) -> tuple[Targets, Copies | SampledCopies | None]:
        """Only validation needs them. The targets then have their rows in the same order."""
        if not self._options().prunes:
            return training.targets, None
        copies = find_copies(training.table, training.targets, training.workers)
        return replace(training.targets, rows=copies.rows), copies

    def _follow_plan(
        self,
        builder: Builder,
        targets: Targets,
        copies: Copies | SampledCopies | None,
        report: Callable[[float], None],
        outlier_steps: Sequence[int] = (),
    ) -> tuple[Tree, SizePath | None]:
        options, rows = self._options(), targets.rows
        plan = stages.plan_for(builder, rows, copies, options)
        if self.verbose:
            from tqdm import tqdm

            tqdm.write(str(plan), sys.stderr)  # above the progress bar, which is already drawn
        if copies is None:
            return stages.learn_unpruned(builder, rows, plan, report), None
        return stages.PrunedFit(builder, replace(copies, rows=rows), plan, list(outlier_steps)).learn(report)

    def size_path(self) -> pd.DataFrame:
        """The scores that each size of tree buys, with a row for each tree that `at_size` can give.

        They come from held-out rows, with the copies of a row on one side, and are weighted if the fit was.
        """
        path, (score, loss) = self._path(), self._path_columns
        sizes = [tree.n_conditions for tree in path.trees]
        return pd.DataFrame({"n_conditions": sizes, score: path.scores, loss: path.losses})

    def at_size(self, n_conditions: int) -> Self:
        """A fitted copy with the largest tree of the size path that has at most this many conditions."""
        model = copy(self)
        model.tree_ = self._path().largest_within(checks.check_whole("n_conditions", n_conditions, 0))
        return model

    def plot_size_path(self, ax: Any = None) -> Any:
        """Draw the score against size with matplotlib, and return the axes."""
        from fasttree.export.size_plot import plot_size_path

        return plot_size_path(self._path(), self.n_conditions_, ax)

    def _path(self) -> SizePath:
        self._fitted_tree()
        if self.size_path_ is None:
            raise ValueError("The size path comes from pruning, but this model was fitted with prune=False.")
        return self.size_path_
