"""Scores, and for classes a confusion matrix, as text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fasttree.data.schema import plain_label
from fasttree.export.wording import describe_percent, one_line

MOST_MATRIX_CLASSES = 40


def _amount(weight: float) -> str:
    return f"{weight:,.0f}" if float(weight).is_integer() else f"{weight:,.2f}" if weight >= 0.1 else f"{weight:.2g}"


def _share(part: float, whole: float) -> str:
    return describe_percent(part / whole, 1) if whole else "-"


def align(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def _root_mean_square(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    scale = np.abs(values).max() or 1.0  # squares of the values themselves could overflow or vanish
    return float(scale * np.sqrt(np.average(np.square(values / scale), weights=weights)))


def _describe_numbers(actual: NDArray[Any], predicted: NDArray[Any], weights: NDArray[np.float64]) -> str:
    counts = weights > 0
    actual, predicted, weights = actual[counts].astype(float), predicted[counts].astype(float), weights[counts]
    errors, shifted = predicted - actual, actual - actual[0]  # so that a constant target has no spread at all
    rmse = _root_mean_square(errors, weights)
    spread = _root_mean_square(shifted - np.average(shifted, weights=weights), weights)
    scores = [
        ["RMSE", f"{rmse:,.6g}"],
        ["MAE", f"{np.average(np.abs(errors), weights=weights):,.6g}"],
        ["R squared", f"{1 - (rmse / spread) * (rmse / spread):.4f}" if spread else "-"],
        ["Target's standard deviation", f"{spread:,.6g}"],
    ]
    return "\n".join(align(scores))


def _describe_classes(actual: NDArray[Any], predicted: NDArray[Any], weights: NDArray[np.float64]) -> str:
    codes, classes = pd.factorize(np.concatenate([actual.astype(object), predicted.astype(object)]), sort=True)
    names = [one_line(str(plain_label(label))) for label in classes]
    matrix = sparse.coo_array((weights, np.split(codes, 2)), (len(names), len(names))).tocsr()
    right, totals, guesses = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    scores = [
        ["Accuracy", f"{right.sum() / totals.sum():.2%}"],
        ["Balanced accuracy", f"{np.mean(right[totals > 0] / totals[totals > 0]):.2%}"],
        ["Commonest class's share", f"{totals.max() / totals.sum():.2%}"],
    ]
    if len(names) <= MOST_MATRIX_CLASSES:
        table = [["actual \\ predicted", *names, "recall"]]
        for name, row, hits, total in zip(names, matrix.toarray(), right, totals, strict=True):
            table.append([name, *map(_amount, row), _share(hits, total)])
        table.append(["precision", *map(_share, right, guesses), ""])
    else:  # the same matrix, as a list of its cells that are not empty
        cells = matrix.tocoo()
        table = [["actual", "predicted", "rows"]]
        table += [[names[i], names[j], _amount(n)] for i, j, n in zip(cells.row, cells.col, cells.data, strict=True)]
    return "\n".join([*align(scores), "", *align(table)])


def describe_scores(
    actual: NDArray[Any], predicted: NDArray[Any], weights: NDArray[np.float64] | None, is_numeric: bool
) -> str:
    weights = np.ones(len(actual)) if weights is None else weights
    if not weights.any():
        raise ValueError("every row's weight is zero, so there is nothing to score.")
    scores = (_describe_numbers if is_numeric else _describe_classes)(actual, predicted, weights)
    are_repeats = np.array_equal(weights, weights.round())
    return scores if are_repeats else f"{scores}\n\nThese figures are weighted, and do not count rows."
