"""Ranking a category's labels by their mean target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.data.values import MANY_CATEGORIES
from fasttree.linear.problem import Problem

MOST_RANKS = 128  # more labels than this share ranks
AMPLE_ROWS_A_LABEL = 50


@dataclass(frozen=True)
class Ranking:
    ranks: NDArray[np.int32]  # by code; -1 for a missing value that is not filled in
    weights: NDArray[np.float64]  # by rank
    mode: int  # the commonest code


def _is_chance(weights: NDArray[np.float64], between: float, within: float) -> bool:
    """Whether labels with these weights would fit noise alone, as an identifier's do."""
    n_labels, total = len(weights), weights.sum()
    if total <= n_labels:
        return True
    if n_labels <= MANY_CATEGORIES or total >= AMPLE_ROWS_A_LABEL * n_labels:
        return False
    # A mean for each label lowers the error on new rows just if the F ratio is over 2.
    return between / (n_labels - 1) <= 2 * within / (total - n_labels)


def rank_labels(problem: Problem, column: int, fills_first: bool, drops_chance: bool = True) -> Ranking | None:
    """None for a column of no use. With `fills_first`, a missing value counts as the commonest label."""
    n_labels = len(problem.schema.categories[column].labels)
    if n_labels < 1 + drops_chance:
        return None
    codes, scale = problem.codes_of(column), problem.y_scale
    y = (problem.y * scale - problem.target["mean"] * scale) / (problem.target["deviation"] * scale or 1.0)
    weighted = y if problem.weights is None else y * problem.weights
    weights, totals, squares = (
        np.bincount(codes, values, n_labels + 1).astype(np.float64)
        for values in (problem.weights, weighted, weighted * y)
    )
    explained = (totals[1:] ** 2 / weights[1:]).sum()
    between = explained - totals[1:].sum() ** 2 / weights[1:].sum()
    counts = weights if problem.has_repeats else np.bincount(codes).astype(np.float64)
    if drops_chance and _is_chance(counts[1:], between, squares[1:].sum() - explained):
        return None

    mode = 1 + int(weights[1:].round(6).argmax())
    if fills_first:
        weights[mode] += weights[0]
        totals[mode] += totals[0]
    # Means that differ by rounding alone stay in order of label.
    order = 1 + (totals[1:] / weights[1:]).round(10).argsort(kind="stable")
    ranks = np.full(n_labels + 1, -1, np.int32)
    ranks[order] = np.arange(n_labels)
    if n_labels > MOST_RANKS:
        before = weights[order].cumsum() - weights[order]
        ranks[order] = np.unique(np.floor(before * MOST_RANKS / weights[1:].sum()), return_inverse=True)[1]
    if fills_first:
        ranks[0] = ranks[mode]
    return Ranking(ranks, np.bincount(ranks[1:], weights[1:]).astype(np.float64), mode)
