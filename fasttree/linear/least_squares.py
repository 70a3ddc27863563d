"""Least squares on standardised terms, with M5's selection."""

from functools import cache
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from threadpoolctl import ThreadpoolController

from fasttree.kernels import native
from fasttree.linear.labels import rank_labels
from fasttree.linear.problem import Problem, describe_columns, scales_of
from fasttree.linear.terms import Terms
from fasttree.model.tree import Tree

MOST_TERMS = 4096
ROWS_A_PART = 8192
MOST_PART_CELLS = 2**24

_BLAS_LIMIT = Lock()  # the limit is the whole process's, so two fits must not set and restore it at once


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _list_terms(problem: Problem) -> Terms:
    """The columns that vary, near a mean of 0. One that is mostly zero stays so, since zeros cost nothing."""
    numbers = problem.number_columns
    facts = describe_columns(problem.cells, numbers, problem.workers)
    problem.refuse_infinities(numbers, facts)
    numbers, facts = numbers[facts["low"] < facts["high"]], facts[facts["low"] < facts["high"]]
    found = {column: rank_labels(problem, column, fills_first=False) for column in problem.schema.categories}
    rankings = {column: ranking for column, ranking in found.items() if ranking is not None}
    n_terms = np.bincount(numbers, minlength=problem.schema.n_columns)
    n_terms[list(rankings)] = [len(ranking.weights) - 1 for ranking in rankings.values()]
    if n_terms.sum() > MOST_TERMS:
        raise ValueError(
            f"X gives {n_terms.sum():,} terms, and least squares takes at most {MOST_TERMS:,}. "
            "Use fewer columns, or LMSRegressor."
        )

    terms = Terms.cumulative(n_terms, {column: ranking.ranks for column, ranking in rankings.items()})
    readings = terms.readings
    is_number, scales = readings["first_rank"] < 0, scales_of(facts)
    is_centred = np.abs(facts["mean"]) > facts["deviation"]
    readings["fill"][is_number], readings["scale"][is_number] = facts["mean"], scales
    readings["shift"][is_number] = np.where(is_centred, facts["mean"] * scales, 0)
    for column, ranking in rankings.items():
        shares = ranking.weights[::-1].cumsum()[-2::-1] / ranking.weights.sum()
        is_own = readings["column"] == column
        readings["fill"][is_own], readings["shift"][is_own] = shares, shares.round()
    return terms


def _sum_products(problem: Problem, design: native.Design, y: NDArray[np.float64]) -> NDArray[np.float64]:
    """The parts depend on the table's shape alone, and are added in order, so threads change nothing."""
    n_rows, n_cells = len(y), (design.n_terms + 2) ** 2
    n_parts = int(np.clip(n_rows // ROWS_A_PART, 1, max(2, min(256, MOST_PART_CELLS // n_cells))))
    bounds = [n_rows * part // n_parts for part in range(n_parts + 1)]

    def sum_parts(first: int, stop: int) -> list[NDArray[np.float64]]:
        flag = problem.workers.stop
        return [native.sum_products(design, y, bounds[at], bounds[at + 1], flag) for at in range(first, stop)]

    cost = n_rows / n_parts * (n_cells / 16 + 2 * design.n_terms)
    total, *others = (part for parts in problem.workers.share_evenly(sum_parts, n_parts, cost) for part in parts)
    for part in others:
        total += part
    return np.tril(total)


def _solve(products: NDArray[np.float64], ridge: float) -> NDArray[np.float64]:
    """The slopes, from the lower triangle of the centred products, with the target first."""
    norms = 1 / np.sqrt(products.diagonal()[1:])
    correlations, aim = products[1:, 1:] * norms * norms[:, None], products[1:, 0] * norms
    with _BLAS_LIMIT, _blas().limit(limits=1):  # with more threads, its rounding would depend on their number
        while True:
            np.fill_diagonal(correlations, 1 + ridge)
            try:
                factor = linalg.cho_factor(correlations, lower=True, check_finite=False)
                break
            except linalg.LinAlgError:
                ridge *= 10
        return linalg.cho_solve(factor, aim, check_finite=False) * norms


def fit_least_squares(problem: Problem, selects: bool, ridge: float) -> Tree:
    terms, workers, weight = _list_terms(problem), problem.workers, problem.cells.total_weight
    readings, y_scale = terms.readings, problem.y_scale
    y_shift = problem.target["mean"] * y_scale
    raw = _sum_products(problem, terms.design(problem.cells), problem.y * y_scale - y_shift)
    means = raw[1:, 0] / raw[0, 0]
    products = raw[1:, 1:] - np.outer(raw[1:, 0], means)

    def find_slopes(*_: int) -> NDArray[np.float64]:
        is_kept, slopes = products.diagonal()[1:] > 0, np.zeros(len(readings))
        if selects:
            packed = products[np.tri(len(products), dtype=bool)]
            is_kept = native.select_terms(packed, len(readings), weight, ridge, workers.stop)
        if is_kept.any() and not workers.stop.is_set:
            kept = np.flatnonzero(np.append(True, is_kept))
            slopes[is_kept] = _solve(
                products[np.ix_(kept, kept)], max(ridge / max(weight - 1, 1), native.SMALLEST_RIDGE)
            )
        return slopes

    [slopes] = workers.share_evenly(find_slopes, 1, len(readings) ** 3 / 2)
    with np.errstate(over="ignore"):
        intercept = (y_shift + means[0] - (slopes * (readings["shift"] + means[1:])).sum()) / y_scale
        slopes = slopes * readings["scale"] / y_scale
    return problem.as_one_leaf(terms.to_equation(intercept, slopes))
