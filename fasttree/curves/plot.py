"""A learning curve, drawn with matplotlib."""

from typing import Any

import numpy as np

from fasttree.curves.curve import LearningCurve
from fasttree.curves.summary import error_name


def plot_curve(curve: LearningCurve, ax: Any, up_to: float | None) -> Any:
    try:
        from matplotlib import pyplot, ticker
    except ImportError:
        raise ImportError('Plots need matplotlib: pip install "fasttree[plot]"') from None

    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.errorbar(curve.sizes, curve.errors, curve.standard_errors, fmt="o", color="C0", markersize=4, label="measured")
    if curve.can_forecast:
        sizes = np.geomspace(curve.sizes[0], max(up_to or 10 * curve.sizes[-1], curve.sizes[-1]), 80)
        estimates, lows, highs = np.array([(f.estimate, f.low, f.high) for f in map(curve.error_at, sizes)]).T
        ax.plot(sizes, estimates, color="C1", label=f"fitted: {curve.form}")
        ax.fill_between(sizes, lows, highs, color="C1", alpha=0.2, lw=0, label=f"{100 * curve.confidence:g}% interval")
        if curve.floor.estimate:
            ax.axhline(curve.floor.estimate, color="C1", linestyle=":", label="fitted floor")
    if curve.bayes_bounds is not None and curve.bayes_bounds[0] <= curve.errors.min():
        ax.axhline(curve.bayes_bounds[0], color="grey", linestyle=":", label="Bayes error, lower bound")
    ax.set(xscale="log", xlabel="Training rows", ylabel=error_name(curve))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    if not curve.is_numeric:
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.grid(alpha=0.3)
    ax.legend()
    return ax
