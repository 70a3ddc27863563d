"""The least-mean-squares rule of Widrow and Hoff (1960)."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fasttree.data import values
from fasttree.data.schema import Categories, Schema
from fasttree.data.sources import Source, open_source
from fasttree.data.table import Table, match_table
from fasttree.data.targets import Targets
from fasttree.kernels.workers import Workers
from fasttree.learners import checks
from fasttree.learners.linear_model import LinearRegressor
from fasttree.learners.tree_estimator import Training
from fasttree.linear.labels import MOST_RANKS
from fasttree.linear.lms_passes import LMSSettings, Passes
from fasttree.linear.lms_state import LMSState
from fasttree.linear.problem import Problem
from fasttree.model.tree import Tree

# With max_iter=None, passes go on to whichever of these is more.
MOST_PASSES = 1024
MOST_UPDATES = 2**22
MOST_SMALL_PASSES = 2**15


def _add_labels(schema: Schema, source: Source, targets: Targets) -> Schema:
    """The schema with the labels that are new in this table. The old ones keep their codes."""
    categories, copies = dict(schema.categories), targets.rows.copies_by_row(source.shape[0])
    names = source.names if schema.names is not None and source.names is not None else None
    for column, known in schema.categories.items():
        position = column if names is None or schema.names is None else names.index(schema.names[column])
        found, _ = values.learn_categories(source.series(position), schema.name(column), copies)
        labels = tuple(dict.fromkeys(known.labels + found.labels))
        kept = labels[: max(len(known.labels), MOST_RANKS)]
        categories[column] = Categories(kept, known.has_rare or found.has_rare or len(kept) < len(labels))
    return replace(schema, categories=categories)


class LMSRegressor(LinearRegressor):
    """A linear model learned a row at a time: each weight moves by rate * error * its input.

    A missing value counts as its column's mean. Each label of a category has a weight of its own.

    Parameters
    ----------
    learning_rate : float or None, default=None
        None standardises the columns, lets the rate fall and averages the weights, which converges at any scale.
        A number gives the textbook rule: that fixed rate, on the columns as they are, from weights of zero.
        If it diverges, fitting raises ValueError.
    max_iter : int or None, default=None
        The most passes over the rows in `fit`. None allows 1,024, or more on a small table, and warns if they run out.
    tol : float or None, default=1e-4
        Stop when doubling the passes changes the squared error by under this share. None makes every pass.
    shuffle : bool, default=True
        Take the rows in a new random order in each pass.
    random_state, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    n_iter_ : int
        The passes made by the last call of `fit` or `partial_fit`.
    """

    _saved_attributes = ("n_iter_", "state_")

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        max_iter: int | None = None,
        tol: float | None = 1e-4,
        shuffle: bool = True,
        random_state: Any = 0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.random_state = random_state
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _begin(self, problem: Problem, state: LMSState) -> Passes:
        rate = self.learning_rate
        rate = None if rate is None else checks.check_amount("learning_rate", rate, may_be_zero=False)
        seed = checks.check_seed(self.random_state) if checks.check_flag("shuffle", self.shuffle) else None
        state = state.with_moments_of(problem, keeps_level=rate is not None or state.n_updates > 0)
        return Passes(problem, state, LMSSettings(rate, seed))

    def _finish(self, passes: Passes, n_passes: int) -> Tree:
        state, tree = passes.results()
        self.state_, self.n_iter_ = state.to_plain(), n_passes
        return tree

    def _learn(self, training: Training) -> Tree:
        problem = Problem.of(training.table, training.targets, training.workers)
        most_passes = checks.check_limit("max_iter", self.max_iter, 1)
        most_passes = most_passes or max(MOST_PASSES, min(MOST_UPDATES // len(problem.y), MOST_SMALL_PASSES))
        tolerance = None if self.tol is None else checks.check_amount("tol", self.tol, may_be_zero=True)
        passes = self._begin(problem, LMSState.start(problem, has_all_rows=True))
        if tolerance is None:
            passes.run(most_passes)
            return self._finish(passes, most_passes)
        n_passes, is_settled = passes.run_until_settled(most_passes, tolerance, training.report)
        if not is_settled and self.max_iter is None:
            warnings.warn(
                f"LMS was still improving after {n_passes:,} passes. Raise max_iter, or use M5LinearRegressor.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self._finish(passes, n_passes)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows, going on from the present weights. Later batches may bring new labels."""
        source, is_first = open_source(X), not hasattr(self, "tree_")
        targets = self._read_targets(y, sample_weight, source.shape[0])
        table = self._read_table(source, targets) if is_first else self._read_next_table(source, targets)
        with Workers(checks.check_n_jobs(self.n_jobs)) as workers:
            problem = Problem.of(table, targets, workers)
            if is_first:
                state = LMSState.start(problem, has_all_rows=False)
            else:
                state = LMSState.from_plain(self.state_, self.schema_).with_labels(table.schema)
            passes = self._begin(problem, state)
            passes.run(1)
        tree = self._finish(passes, 1)
        is_weighted = not targets.rows.has_repeats or (not is_first and self.tree_.is_weighted)
        n_rows = tree.n_rows if is_first else tree.n_rows + self.tree_.n_rows
        self.tree_ = replace(tree, n_rows=n_rows, is_weighted=is_weighted)
        self.schema_ = table.schema
        return self

    def _read_next_table(self, source: Source, targets: Targets) -> Table:
        def match(schema: Schema) -> Table:
            is_read = np.ones(schema.n_columns, bool)
            is_read[[column for column, found in schema.categories.items() if not found.labels]] = False
            return match_table(source, schema, np.flatnonzero(is_read), type(self).__name__)

        table = match(self.schema_)
        schema = _add_labels(self.schema_, source, targets)
        return table if schema == self.schema_ else match(schema)
