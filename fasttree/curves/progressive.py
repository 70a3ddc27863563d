"""Training on larger and larger samples until the error stops falling, after Provost, Jensen and Oates (1999)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fasttree.curves.curve import FINE_ZOOMS, LearningCurve
from fasttree.curves.forms import POWER3, Floats, fit_form
from fasttree.curves.strata import Rows
from fasttree.curves.summary import error_name
from fasttree.curves.trials import Problem, Score
from fasttree.learners import checks
from fasttree.learners.progress import Progress

MOST_TESTED = 30_000
USUAL_START, LEAST_MINORITY = 1_000, 30  # rows in the first sample: all, and outside the commonest class
LEAST_START = 8  # leaves room for the slope test's sizes to differ
TOLERANCE = 0.0025
# The most that the default tolerance may be, of the error of a constant prediction.
CLASS_TOLERANCE_SHARE, NUMERIC_TOLERANCE_SHARE = 0.02, 0.005
N_SLOPE_POINTS = 6
SLOPE_CONFIDENCE = 0.9
CLEAR_LEAD = 3  # standard errors by which a model must beat a constant for the curve to have begun


@dataclass(frozen=True, eq=False, repr=False)
class ProgressiveSample:
    """`converged` is False if the rows ran out while the error could still be falling."""

    model: Any
    rows: Rows  # the positions in X of those that the model was trained on
    error: float  # on the held-out rows
    converged: bool
    curve: LearningCurve

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def plot(self, ax: Any = None, *, up_to: float | None = None) -> Any:
        """Draw the curve and where it stopped. Returns matplotlib's axes."""
        ax = self.curve.plot(ax, up_to=up_to)
        ax.axvline(self.n_rows, color="C2", linestyle="--", label="converged" if self.converged else "no more rows")
        ax.legend()
        return ax

    def __repr__(self) -> str:
        outcome = "Converged at" if self.converged else "Did not converge within all"
        error = f"{error_name(self.curve)} on held-out rows: {self.curve.format(self.error)}"
        return f"{outcome} {self.n_rows:,} rows. {error}"


class _Watch:
    """Trains on samples, scores each model on the same held-out rows, and judges whether the curve is flat."""

    def __init__(self, problem: Problem, n_tested: int, rng: np.random.Generator) -> None:
        self.strata, tested = problem.observations.hold_out(n_tested, rng)
        self._problem, self._rng, self._tested = problem, rng, problem.take(np.sort(tested))
        self._n_effective = len(tested) * problem.observations.effective_share
        self._scores: dict[int, Score] = {}
        self._on_all_rows: tuple[Any, Rows] | None = None

    def train(self, size: int) -> tuple[Any, Rows, float]:
        if size == len(self.strata) and self._on_all_rows is not None:
            return *self._on_all_rows, self._scores[size].error
        rows = self.strata.sample(size, self._rng)
        model = self._problem.fit(rows)
        self._scores[size] = self._problem.score(model, *self._tested)
        if size == len(self.strata):
            self._on_all_rows = model, rows
        return model, rows, self._scores[size].error

    def curve(self) -> LearningCurve:
        sizes, errors = self._points(len(self.strata))
        spreads = np.array([self._scores[size].spread for size in sizes.tolist()])
        return LearningCurve(sizes, errors, spreads / np.sqrt(self._n_effective), self._problem.is_numeric)

    def default_tolerance(self) -> float:
        if self._problem.is_numeric:
            return NUMERIC_TOLERANCE_SHARE * self._constant_error
        return min(TOLERANCE, CLASS_TOLERANCE_SHARE * self._constant_error)

    @cached_property
    def _constant_error(self) -> float:
        if self._problem.is_numeric:
            y = self._tested[1]
            return Score.of(y, np.full(len(y), y.mean()), is_numeric=True).error
        return float(1 - self.strata.counts.max() / len(self.strata))

    def has_converged(self, size: int, rule: str, tolerance: float, patience: float) -> bool:
        """Only a fit to all the rows can tell a curve that has not begun to fall from one that never will."""
        if not self._is_flat(size, rule, tolerance, patience):
            return False
        score = self._scores[size]
        lead = self._constant_error - score.error - CLEAR_LEAD * score.spread / np.sqrt(self._n_effective)
        has_begun = lead > tolerance * patience or not score.error
        return (has_begun and self._on_all_rows is None) or score.error - self.train(len(self.strata))[2] <= tolerance

    def _is_flat(self, largest: int, rule: str, tolerance: float, patience: float) -> bool:
        sizes, errors = self._points(largest)
        first = int(sizes.searchsorted(sizes[-1] / 2**patience, "right")) - 1
        if first < 0 or errors[first] - errors[-1] > tolerance * np.log2(sizes[-1] / sizes[first]):
            return False
        # The ends of the stretch look level. More samples within it tell whether that is luck.
        if len(sizes) - first < N_SLOPE_POINTS:
            n_more = N_SLOPE_POINTS - (len(sizes) - first)
            places = np.geomspace(sizes[first], sizes[-1], 2 * n_more + 1)[1::2]
            for size in places.astype(int).tolist():
                self.train(next(near for near in range(size, 0, -1) if near not in self._scores))
        if rule == "slope":
            return self._most_gain(sizes[first], largest) <= tolerance
        return self._forecast_gain(largest) <= tolerance

    def _points(self, largest: int) -> tuple[NDArray[np.int64], Floats]:
        sizes = sorted(size for size in self._scores if size <= largest)
        return np.array(sizes), np.array([self._scores[size].error for size in sizes])

    def _most_gain(self, least_size: int, largest: int) -> float:
        """The upper confidence limit of the fall in error for each doubling."""
        sizes, errors = self._points(largest)
        x, errors = np.log2(sizes[sizes >= least_size]), errors[sizes >= least_size]
        x, errors = x - x.mean(), errors - errors[0]
        slope = x @ errors / (x @ x)
        scatter = np.hypot.reduce(errors - errors.mean() - slope * x) / np.sqrt(len(x) - 2)
        return float(stdtrit(len(x) - 2, SLOPE_CONFIDENCE) * scatter / np.sqrt(x @ x) - slope)

    def _forecast_gain(self, largest: int) -> float:
        """What a power law says that all the rows would gain over the largest sample (John and Langley, 1996)."""
        sizes, errors = self._points(largest)
        unit = errors.max() or 1.0
        fits = fit_form(POWER3, sizes / sizes[-1], errors[None] / unit, FINE_ZOOMS)
        now, in_the_end = fits.at(np.array([1, len(self.strata) / sizes[-1]]))[0]
        return float((now - in_the_end) * unit)


def _check_above(name: str, value: Any, limit: float) -> float:
    if not (isinstance(value, Real) and limit < float(value) < np.inf):
        raise ValueError(f"{name} must be a number above {limit:g}, not {value!r}.")
    return float(value)


def _default_start(problem: Problem, n_available: int, is_geometric: bool) -> int:
    n_minority = len(problem.strata) - problem.strata.counts.max()
    wanted = max(USUAL_START, LEAST_MINORITY * len(problem.strata) / n_minority if n_minority else 0)
    # Smaller samples of a huge table would add fits, and save next to nothing.
    wanted = max(wanted, n_available / (500 if is_geometric else 100))
    return min(max(int(min(wanted, n_available / 16)), problem.least_size), n_available)


def _schedule(start: int, most: int, factor: float, step: int) -> Iterator[int]:
    size = start
    while size < most:
        yield size
        size = max(round(size * factor) + step, size + 1)
    yield most


def progressive_sample(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    schedule: str = "geometric",
    start: int | None = None,
    factor: float = 2,
    step: int | None = None,
    rule: str = "slope",
    tolerance: float | None = None,
    patience: float = 2,
    test_size: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
) -> ProgressiveSample:
    """Train on growing, stratified samples until more rows stop helping.

    If the error is level but no better than a constant's, one fit to all the rows tells whether to go on.

    Parameters
    ----------
    estimator, X, y
        Any scikit-learn classifier or regressor, which is cloned for each fit, and what it takes.
    schedule : {"geometric", "arithmetic"}, default="geometric"
        Each sample has `factor` times the rows of the last, or `step` more. By default `step` is `start`.
    start : int or None, default=None
        Rows in the first sample. None means 1,000: fewer of a small table, more of a huge one or if classes are rare.
    rule : {"slope", "power"}, default="slope"
        Stop when a doubling surely gains at most `tolerance`, or when a power law says that all the rows would.
    tolerance : float or None, default=None
        In the error rate or RMSE. None means 0.0025, but at most 2% of the error of always giving the commonest class.
        For a regressor it means 0.5% of the target's standard deviation.
    patience : float, default=2
        The doublings over which the curve must be flat. A longer shelf before a second fall in error stops it early.
    test_size : int or None, default=None
        Rows that are held out to score every model. None means a fifth, and at most 30,000.
    random_state, verbose
        As in `learning_curve`.
    """
    is_geometric = checks.check_choice("schedule", schedule, ["geometric", "arithmetic"]) == "geometric"
    rule, patience = checks.check_choice("rule", rule, ["slope", "power"]), _check_above("patience", patience, 0.5)
    factor, step = _check_above("factor", factor, 1), checks.check_limit("step", step, 1)
    if step is not None and is_geometric:
        raise ValueError('step goes with schedule="arithmetic". A geometric schedule takes factor.')
    rng, problem = np.random.default_rng(checks.check_seed(random_state)), Problem.of(estimator, X, y)
    n_rows = len(problem.strata)
    n_tested = checks.check_limit("test_size", test_size, 1, n_rows - problem.n_classes) or min(
        n_rows // 5, MOST_TESTED
    )
    watch = _Watch(problem, n_tested, rng)
    most = len(watch.strata)
    start = checks.check_limit("start", start, LEAST_START) or _default_start(problem, most, is_geometric)
    problem.check_size(start, most)
    tolerance = watch.default_tolerance() if tolerance is None else _check_above("tolerance", tolerance, 0)
    sizes = list(_schedule(start, most, factor, 0) if is_geometric else _schedule(start, most, 1, step or start))
    with Progress("Sampling", bool(verbose)) as progress:
        for done, size in enumerate(sizes, 1):
            model, rows, error = watch.train(size)
            # With no rows left, the power law would forecast no gain, however steep the curve.
            if converged := watch.has_converged(size, rule if size < most else "slope", tolerance, min(patience, 40)):
                break
            progress.report(done / len(sizes))
    return ProgressiveSample(model, rows, error, converged, watch.curve())
