"""The shapes that a learning curve may have, fitted to many curves at once.

Each is `level + scale * shape(x, rate)`, where x is the size over the largest one measured. None may rise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LEAST_POINTS = 4
GRID = 25  # rates that are tried at each zoom
# A point weighs its size to this power: large samples are steadier, and nearer to what is forecast.
WEIGHT_POWER = 1.5
LEADS = (2, 3, 5)  # a form is judged on the last sizes, after fitting those that are at least this many times smaller


@dataclass(frozen=True)
class Form:
    name: str
    shape: Callable[[Floats, Floats], Floats]
    rates: tuple[float, float] | None  # the range that is searched
    has_level: bool = True
    handicap: float = 1.0  # multiplies its misses, so that luck alone seldom picks a form that extrapolates wildly


def _power(x: Floats, rate: Floats) -> Floats:
    return x**-rate


def _exponential(x: Floats, rate: Floats) -> Floats:
    return np.exp(-rate * x)


def _logarithmic(x: Floats, _: Floats) -> Floats:
    return -np.log(x)


def _linear(x: Floats, _: Floats) -> Floats:
    return -x


POWER3 = Form("power3", _power, (0.01, 3))
# The earlier wins a tie.
FORMS = (
    Form("power2", _power, (0.0001, 3), has_level=False),
    POWER3,
    Form("exponential", _exponential, (0.01, 300), handicap=2),
    Form("logarithmic", _logarithmic, None, handicap=2),
    Form("linear", _linear, None, handicap=3),
)


@dataclass(frozen=True)
class Fits:
    """One form's parameters, by curve."""

    form: Form
    levels: Floats
    scales: Floats
    rates: Floats

    def at(self, x: Floats) -> Floats:
        """By curve and size. `x` is by size, or by both."""
        return (self.levels[:, None] + self.scales[:, None] * self.form.shape(x, self.rates[:, None])).clip(0)

    @property
    def floors(self) -> Floats:
        return self.levels if self.form.rates else np.where(self.scales > 0, 0, self.levels)


def _solve(form: Form, shapes: Floats, errors: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Least squares along the last axis: the levels and scales, of which neither is negative, and the misfits."""
    mean_shape, mean_error = shapes @ weights, errors @ weights
    levels = np.zeros_like(mean_shape)
    scales = (shapes * errors) @ weights / (shapes**2 @ weights).clip(1e-300)
    if form.has_level:
        centred = shapes - mean_shape[..., None]
        slopes = ((centred * errors) @ weights / (centred**2 @ weights).clip(1e-20)).clip(0)
        levels = mean_error - slopes * mean_shape
        levels, scales = levels.clip(0), np.where(levels < 0, scales, slopes)
    return levels, scales, np.square(levels[..., None] + scales[..., None] * shapes - errors) @ weights


def weights_of(x: Floats) -> Floats:
    return x**WEIGHT_POWER / (x**WEIGHT_POWER).sum()


def fit_form(form: Form, x: Floats, curves: Floats, n_zooms: int) -> Fits:
    """`curves` has errors by curve and size. The rate is found on a grid, and then on finer ones."""
    bounds, each = np.log(form.rates or (1, 1)), np.arange(len(curves))
    lows, highs = np.full(len(curves), bounds[0]), np.full(len(curves), bounds[1])
    for _ in range(n_zooms if form.rates else 1):
        logs = np.linspace(lows, highs, GRID if form.rates else 1, axis=1)
        shapes = np.broadcast_to(form.shape(x, np.exp(logs)[..., None]), (*logs.shape, len(x)))
        levels, scales, misfits = _solve(form, shapes, curves[:, None], weights_of(x))
        best, step = (each, misfits.argmin(axis=1)), (highs - lows) / (GRID - 1)
        lows, highs = (logs[best] - step).clip(*bounds), (logs[best] + step).clip(*bounds)
    return Fits(form, levels[best], scales[best], np.exp(logs[best]))


def extrapolation_misses(form: Form, x: Floats, curves: Floats, n_zooms: int) -> Floats:
    """By curve: how far the form, fitted to the smaller sizes, is on average from the errors at the larger."""
    misses = []
    for n_early in sorted({max(int(x.searchsorted(1.001 / lead)), LEAST_POINTS - 1) for lead in LEADS}):
        forecasts = fit_form(form, x[:n_early], curves[:, :n_early], n_zooms).at(x[n_early:])
        misses.append(np.abs(forecasts - curves[:, n_early:]) @ weights_of(x[n_early:]))
    return np.mean(misses, axis=0)


@dataclass(frozen=True)
class Choice:
    """Every form's fits, and for each curve, the one that extrapolates best."""

    fits: tuple[Fits, ...]
    misses: Floats  # by form and curve
    chosen: NDArray[np.intp]

    @classmethod
    def among_forms(cls, x: Floats, curves: Floats, n_zooms: int) -> "Choice":
        misses = np.array([extrapolation_misses(form, x, curves, n_zooms) for form in FORMS])
        handicaps = np.array([form.handicap for form in FORMS])[:, None]
        fits = tuple(fit_form(form, x, curves, n_zooms) for form in FORMS)
        return cls(fits, misses, (handicaps * misses).round(6).argmin(axis=0))

    def at(self, x: Floats) -> Floats:
        return np.choose(self.chosen[:, None], [fits.at(x) for fits in self.fits])

    @property
    def floors(self) -> Floats:
        return np.choose(self.chosen, [fits.floors for fits in self.fits])
