"""Accuracy against size, drawn with matplotlib."""

from typing import Any

from fasttree.model.size_path import SizePath


def plot_size_path(path: SizePath, chosen_size: int, ax: Any) -> Any:
    from matplotlib import pyplot, ticker

    ax = ax or pyplot.subplots()[1]
    sizes = [tree.n_conditions for tree in path.trees]
    ax.plot(sizes, path.scores, marker=".")
    ax.plot(chosen_size, path.scores[sizes.index(chosen_size)], "o", markersize=9, label="this model")
    ax.set_xscale("symlog", linthresh=2, linscale=0.5)
    ax.set_xticks([tick for tick in (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000) if tick <= sizes[-1]])
    ax.xaxis.set_major_formatter(ticker.ScalarFormatter())
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.set(xlabel="Conditions", ylabel=f"{'Cross-validated' if path.is_held_out else 'Training'} accuracy")
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return ax
