"""Measuring a learning curve by cross-validation."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from fasttree.curves.bayes import bayes_bounds
from fasttree.curves.curve import LearningCurve
from fasttree.curves.forms import LEAST_POINTS
from fasttree.curves.strata import Rows
from fasttree.curves.trials import Problem, Score
from fasttree.learners import checks
from fasttree.learners.progress import Progress

N_SIZES = 10
SPAN, LEAST_SPAN = 32, 4  # the largest size over the smallest
MOST_TESTED = 20_000  # rows of each fold


def _default_splits(n_rows: int) -> int:
    return 15 if n_rows <= 1_000 else 10 if n_rows <= 5_000 else 5 if n_rows <= 100_000 else 3


def _choose_sizes(problem: Problem, given: Any, most: int) -> NDArray[np.int64]:
    if given is None:
        if most < LEAST_SPAN * problem.n_classes:
            raise ValueError(
                f"X has too few rows for a curve: a sample needs each of the {problem.n_classes:,} classes, and must "
                f"grow to {LEAST_SPAN} times that many rows, but only {most:,} are not held out."
            )
        least = max(most / SPAN, min(problem.least_size, most / LEAST_SPAN))
        return np.unique(np.geomspace(least, most, N_SIZES).round().astype(np.int64))
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise ValueError(f"sizes must be a list of numbers of rows, not {given!r}.")
    sizes = sorted({checks.check_whole("Each of sizes", size, 1) for size in given})
    if len(sizes) < LEAST_POINTS:
        raise ValueError(
            f"sizes must have at least {LEAST_POINTS} different numbers of rows, to fit and judge a curve."
        )
    for size in (sizes[0], sizes[-1]):
        problem.check_size(size, most)
    return np.array(sizes)


def _plan(
    problem: Problem, sizes: NDArray[np.int64], n_folds: int, n_splits: int, rng: np.random.Generator
) -> Iterator[tuple[Rows, Rows]]:
    """The rows to train and test on, split by split and then size by size."""
    for split in range(n_splits):
        if split % n_folds == 0:
            folds = problem.observations.deal(n_folds, rng)
        training, tested = problem.strata.split(folds == split % n_folds)
        if len(tested) > MOST_TESTED:
            tested = rng.choice(tested, MOST_TESTED, replace=False)
        for size in sizes.tolist():
            yield training.sample(size, rng), tested


def _try(problem: Problem, training: Rows, tested: Rows) -> Score:
    return problem.score(problem.fit(training), *problem.take(tested))


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sizes: Iterable[int] | None = None,
    n_folds: int = 5,
    n_splits: int | None = None,
    confidence: float = 0.9,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> LearningCurve:
    """Measure how a classifier's error rate, or a regressor's RMSE, falls with more rows, and forecast the rest.

    Parameters
    ----------
    estimator, X, y
        Any scikit-learn classifier or regressor, which is cloned for each fit, and what it takes.
    sizes : list of int or None, default=None
        Rows in each stratified training sample. None means ten, from 1/32 of those available to all of them.
    n_folds : int, default=5
        One of this many folds is held out at a time.
    n_splits : int or None, default=None
        How many times a fold is held out and each size is fitted. None means from 15 for a small table to 3.
    confidence : float, default=0.9
        The level of the intervals.
    random_state : int, RandomState or None, default=0
        Seeds the folds and samples, and not the estimator.
    n_jobs : int or None, default=None
        Fits to run at once, as in scikit-learn.
    verbose : int, default=0
        With 0, a progress bar shows only for long work at a terminal. With more, it always does.
    """
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise ValueError(f"confidence must be between 0 and 1, such as 0.9, not {confidence!r}.")
    rng, problem = np.random.default_rng(checks.check_seed(random_state)), Problem.of(estimator, X, y)
    n_rows = len(problem.strata)
    n_folds = checks.check_whole("n_folds", n_folds, 2, len(problem.observations.distinct))
    n_splits = checks.check_limit("n_splits", n_splits, 1) or _default_splits(n_rows)
    fold_rows = int(np.bincount(problem.observations.deal(n_folds, rng)).max())
    chosen = _choose_sizes(problem, sizes, n_rows - fold_rows)
    trials = (delayed(_try)(problem, *rows) for rows in _plan(problem, chosen, n_folds, n_splits, rng))
    scores, costs = [], np.tile(chosen, n_splits).cumsum()
    with Progress("Measuring", bool(verbose)) as progress:
        for score in Parallel(checks.check_n_jobs(n_jobs), return_as="generator")(trials):
            progress.report(costs[len(scores)] / costs[-1])
            scores.append(score)
    by_size = [Score.pooled(scores[index :: len(chosen)], problem.is_numeric) for index in range(len(chosen))]
    n_tested = min(n_rows, n_splits * min(fold_rows, MOST_TESTED)) * problem.observations.effective_share
    errors, spreads = np.array([(score.error, score.spread) for score in by_size]).T
    bounds = bayes_bounds(problem, rng)
    return LearningCurve(chosen, errors, spreads / np.sqrt(n_tested), problem.is_numeric, confidence, bounds)
