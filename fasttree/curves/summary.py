"""A curve and its forecasts in words."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fasttree.curves.curve import Forecast, LearningCurve


def _with_interval(curve: "LearningCurve", forecast: "Forecast", write: Callable[[float], str]) -> str:
    interval = f"{100 * curve.confidence:g}% interval: {write(forecast.low)} to {write(forecast.high)}"
    return f"{write(forecast.estimate)} ({interval})"


def error_name(curve: "LearningCurve") -> str:
    return "RMSE" if curve.is_numeric else "Error"


def describe_error_at(curve: "LearningCurve", n_rows: float) -> str:
    return f"{error_name(curve)} with {n_rows:,.0f} rows: {_with_interval(curve, curve.error_at(n_rows), curve.format)}"


def describe_rows_for(curve: "LearningCurve", error: float) -> str:
    forecast = curve.rows_for(error)
    if forecast.reason is not None:
        hope = f" The interval's hopeful end gets there with {forecast.low:,.0f} rows." * (forecast.low < np.inf)
        return forecast.reason + hope
    rows = _with_interval(curve, forecast, lambda n_rows: f"{n_rows:,.0f}" if n_rows < np.inf else "never")
    return f"Rows for {curve.format(error)}: {rows}"


def describe_curve(curve: "LearningCurve") -> str:
    lines = [f"{'Rows':>13}  {error_name(curve):>10}"]
    lines += [f"{size:>13,}  {curve.format(error):>10}" for size, error in zip(curve.sizes, curve.errors, strict=True)]
    if curve.can_forecast:
        fit = curve.forms.loc[curve.form]
        values = ", ".join(f"{name} = {fit[name]:.4g}" for name in "abc" if not np.isnan(fit[name]))
        lines += ["", f"Form: {curve.form}, {fit['formula']}, with {values}"]
        unseen = ", since this form does not level off" * bool(curve.errors[-1] and not curve.floor.estimate)
        lines.append(f"Floor: {_with_interval(curve, curve.floor, curve.format)}{unseen}")
    if curve.bayes_bounds is not None:
        low, high = curve.bayes_bounds
        doubt = ", which is too high: this learner already does better" * bool(
            (curve.errors + 2 * curve.standard_errors).min() < low
        )
        lines.append(f"Nearest neighbours put the Bayes error at {curve.format(low)} to {curve.format(high)}{doubt}")
    return "\n".join(lines)
