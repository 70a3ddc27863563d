"""Measured errors, and what they forecast."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fasttree.curves.forms import FORMS, LEAST_POINTS, Choice, Fits, Floats, weights_of

N_REPLICAS = 300
PACE_NOISE = 0.4  # past the measurements, the logarithm of how much faster or slower than its form a curve may move
HORIZON = 100_000  # times the largest sample: a target that is further off counts as out of reach
FINE_ZOOMS, ROUGH_ZOOMS = 8, 2


@dataclass(frozen=True)
class Forecast:
    """An estimate and its interval. The rows for a target out of reach are infinite, and `reason` says why."""

    estimate: float
    low: float
    high: float
    reason: str | None = None

    @property
    def is_reachable(self) -> bool:
        return self.reason is None


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve:
    """The error rate, or a regressor's RMSE, at each size of training sample. Print it for a summary.

    Intervals come from replicas of the curve, which have new noise and go through the whole choice of form again.
    """

    sizes: np.ndarray
    errors: Floats
    standard_errors: Floats  # from the number of rows that were tested
    is_numeric: bool = False
    confidence: float = 0.9
    bayes_bounds: tuple[float, float] | None = None  # on the error of any model, from nearest neighbours

    @property
    def form(self) -> str:
        """The name of the form that extrapolates best."""
        return FORMS[self._choice.chosen[0]].name

    @property
    def forms(self) -> pd.DataFrame:
        """Each form's formula and parameters, and its mean miss when it is fitted to the smaller sizes alone."""
        rows = [self._parameters(fits) for fits in self._choice.fits]
        frame = pd.DataFrame(rows, pd.Index([form.name for form in FORMS], name="form"), ["formula", "a", "b", "c"])
        return frame.assign(extrapolation_error=self._choice.misses[:, 0] * self._unit)

    @property
    def floor(self) -> Forecast:
        """The error that the chosen form tends to."""
        return self._forecast(self._choice.floors[0] * self._unit, self._replicas.floors * self._unit)

    def error_at(self, n_rows: float) -> Forecast:
        """The error of a model that is trained on this many rows."""
        if not (isinstance(n_rows, Real) and 1 <= float(n_rows) < np.inf):
            raise ValueError(f"n_rows must be a number of rows, at least 1, not {n_rows!r}.")
        x = np.array([[n_rows / self.sizes[-1]]])
        return self._forecast(self._errors_at(x)[0, 0], self._errors_at(x, of_replicas=True))

    def rows_for(self, error: float) -> Forecast:
        """The fewest training rows that bring the error down to this."""
        if not (isinstance(error, Real) and 0 <= float(error) <= (np.inf if self.is_numeric else 1)):
            kind = "an RMSE of at least 0" if self.is_numeric else "a share from 0 to 1, such as 0.05 for 5%"
            raise ValueError(f"error must be {kind}, not {error!r}.")
        estimate, reason = self._rows_for(error, of_replicas=False)[0], None
        if estimate == np.inf:
            floor, last = self.floor.estimate, int(self.sizes[-1]) * HORIZON
            why = f"the curve is still at {self.format(self.error_at(last).estimate)} with {last:,} rows"
            why = f"the curve levels off at {self.format(floor)}" if floor >= error and floor else why
            reason = f"An error of {self.format(error)} cannot be reached: {why}."
        return self._forecast(estimate, self._rows_for(error, of_replicas=True), reason)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"n_rows": self.sizes, "error": self.errors, "standard_error": self.standard_errors})

    def plot(self, ax: Any = None, *, up_to: float | None = None) -> Any:
        """Draw the errors and the forecast, by default to ten times the largest size. Returns matplotlib's axes."""
        from fasttree.curves.plot import plot_curve

        return plot_curve(self, ax, up_to)

    def format(self, error: float) -> str:
        return f"{error:,.4g}" if self.is_numeric else f"{error:.2%}"

    def __repr__(self) -> str:
        from fasttree.curves.summary import describe_curve

        return describe_curve(self)

    @property
    def can_forecast(self) -> bool:
        return len(self.sizes) >= LEAST_POINTS

    @property
    def _unit(self) -> float:
        """Errors are fitted in this, so that their scale does not matter."""
        return float(self.errors.max()) or 1.0

    @property
    def _x(self) -> Floats:
        if not self.can_forecast:
            raise ValueError(f"A forecast needs {LEAST_POINTS} sizes, but the curve has {len(self.sizes)}.")
        return self.sizes / self.sizes[-1]

    @cached_property
    def _choice(self) -> Choice:
        return Choice.among_forms(self._x, self.errors[None] / self._unit, FINE_ZOOMS)

    @cached_property
    def _replicas(self) -> Choice:
        x, errors, rng = self._x, self.errors / self._unit, np.random.default_rng(0)
        weights = weights_of(x)
        scatter = np.sqrt(np.square(errors - self._choice.at(x)[0]) @ weights / (len(x) - 3) / weights)
        shifts = rng.standard_normal((N_REPLICAS, 1)) * (self.standard_errors / self._unit)
        curves = errors + shifts + scatter * rng.standard_normal((N_REPLICAS, len(x)))
        return Choice.among_forms(x, curves.clip(0), ROUGH_ZOOMS)

    @cached_property
    def _paces(self) -> Floats:
        return np.random.default_rng(1).lognormal(0, PACE_NOISE, (N_REPLICAS, 1))

    def _errors_at(self, x: Floats, of_replicas: bool = False) -> Floats:
        if of_replicas:
            x = np.exp(np.minimum(np.log(x) * np.where(x > 1, self._paces, 1), 200))
        errors = (self._replicas if of_replicas else self._choice).at(x) * self._unit
        return errors if self.is_numeric else errors.clip(0, 1)

    def _rows_for(self, error: float, of_replicas: bool) -> Floats:
        """By bisection of the logarithm of the size."""
        shape, largest = (N_REPLICAS if of_replicas else 1, 1), float(self.sizes[-1])
        lows, highs = np.full(shape, 1 / largest), np.full(shape, float(HORIZON))
        is_reached = self._errors_at(highs, of_replicas) <= error
        for _ in range(60):
            middles = np.sqrt(lows * highs)
            is_enough = self._errors_at(middles, of_replicas) <= error
            lows, highs = np.where(is_enough, lows, middles), np.where(is_enough, middles, highs)
        return np.where(is_reached, np.ceil(highs * largest * (1 - 1e-9)), np.inf)[:, 0]

    def _forecast(self, estimate: float, replicas: Floats, reason: str | None = None) -> Forecast:
        tail = (1 - self.confidence) / 2
        low, high = np.quantile(replicas, [tail, 1 - tail], method="nearest")
        return Forecast(float(estimate), float(min(low, estimate)), float(max(high, estimate)), reason)

    def _parameters(self, fits: Fits) -> tuple[str, float, float, float]:
        """For sizes in rows."""
        level, scale, rate, last = (
            fits.levels[0] * self._unit,
            fits.scales[0] * self._unit,
            fits.rates[0],
            self.sizes[-1],
        )
        match fits.form.name:
            case "power3":
                return "c + a * n^-b", scale * last**rate, rate, level
            case "power2":
                return "a * n^-b", scale * last**rate, rate, np.nan
            case "exponential":
                return "c + a * exp(-b * n)", scale, rate / last, level
            case "logarithmic":
                return "a - b * ln(n)", level + scale * np.log(last), scale, np.nan
        return "a - b * n", level, scale / last, np.nan
