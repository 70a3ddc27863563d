"""Class mixes as stacked bars, drawn with matplotlib."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot, ticker

from fasttree.export.cards import wrap
from fasttree.export.wording import describe_class, describe_rows

LEAST_LABELLED_SHARE = 0.06
LEGEND_COLUMNS = 6
INCHES_A_LINE = 0.17


def draw_mixes(bars: list[tuple[str, list[str], dict[Hashable, int]]], ax: Any) -> Any:
    """A bar is a title, its conditions and its rows of each class, worst first."""
    counts = np.array([list(mix.values()) for *_, mix in bars])
    shares = counts / counts.sum(axis=1, keepdims=True)
    labels = [
        [f"{title} ({describe_rows(n_rows)})", *(line for condition in conditions for line in wrap(condition))]
        for (title, conditions, _), n_rows in zip(bars, counts.sum(axis=1).tolist(), strict=True)
    ]
    room = np.array([max(len(lines), 3) + 1 for lines in labels])
    middles, names = room.cumsum() - room / 2, [describe_class(label) for label in bars[0][2]]
    if ax is None:
        height = INCHES_A_LINE * (room.sum() + 1.5 * (len(names) // LEGEND_COLUMNS)) + 1
        ax = pyplot.subplots(figsize=(9, height), layout="constrained")[1]
    handles = []
    for column, left, tone in zip(
        shares.T, (shares.cumsum(axis=1) - shares).T, np.linspace(0, 1, len(names)), strict=True
    ):
        handles.append(ax.barh(middles, column, 2.4, left, color=colormaps["viridis"](tone), edgecolor="white"))
        texts = [f"{share:.0%}" if share >= LEAST_LABELLED_SHARE else "" for share in column]
        ax.bar_label(handles[-1], texts, label_type="center", color="white" if tone < 0.55 else "black", fontsize=9)
    plain = {"parse_math": False, "usetex": False}
    ax.set_yticks(middles, ["\n".join(lines) for lines in labels], fontsize=9, **plain)
    ax.set(xlim=(0, 1), ylim=(room.sum(), 0), xlabel="Share of the selected rows")
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    legend = ax.legend(
        handles, [" "] * len(names), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=LEGEND_COLUMNS, frameon=False
    )
    # Named afterwards, since a legend may drop a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **plain)
    return ax
