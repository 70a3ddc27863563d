"""Targets whose weights count evidence, for the learners that tell structure from chance by description length."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.copies import Copies, Counts, hash_columns
from fasttree.data.row_sets import RowSet, sum_by_class
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.data.weights import squared_units
from fasttree.kernels.workers import Workers

MAX_ROWS_OF_EVIDENCE = 4  # in one observation, whose class then costs fewer bits than a condition that sets it apart
MAX_ITERATIONS = 32  # enough for a limit to grow from one copy to the largest whole weight


def as_evidence(table: Table, targets: Targets, workers: Workers) -> Targets:
    """With weights under which noise gains about as many bits as it does on a table with no copies and no weights.

    A model's counts should come from the targets as given.
    """
    found = Copies.find(table, targets, hash_columns(table.columns, workers))
    rows, sizes = targets.rows, np.ones(len(targets.classes))
    if not np.array_equal(found.copies, found.observations):
        bounds = found.starts.searchsorted(found.rows.bounds)
        copies = _winsorise(found, bounds) if rows.has_repeats else found.copies
        sizes = _observation_sizes(copies, found.observations, bounds)
        if not np.array_equal(copies, found.copies):
            rows = _one_row_a_group(found, copies, bounds)
    excess = max(_design_effect(rows, targets.class_scales, sizes), 1)
    return replace(targets, rows=rows, class_scales=targets.class_scales / excess)


def _observation_sizes(copies: Counts, observations: Counts, bounds: Counts) -> NDArray[np.float64]:
    """By class: the copies in the observation that the mean row belongs to."""
    return sum_by_class(copies * (copies / observations), bounds) / sum_by_class(copies, bounds).clip(1)


def _winsorise(found: Copies, bounds: Counts) -> Counts:
    """By group: its copies, up to a limit for its class.

    The limit rises from one copy, so that a few huge observations cannot set the scale by which they are judged.
    """
    copies = found.observations
    for _ in range(MAX_ITERATIONS):
        limits = np.floor(MAX_ROWS_OF_EVIDENCE * _observation_sizes(copies, found.observations, bounds))
        before, copies = copies, np.minimum(found.copies, limits.repeat(np.diff(bounds)) * found.observations)
        if np.array_equal(before, copies):
            break
    return copies.astype(np.int64)


def _one_row_a_group(found: Copies, copies: Counts, bounds: Counts) -> RowSet:
    """In the table's order within each class, which is the quickest to read."""
    rows = np.maximum.reduceat(found.rows.order, found.starts[:-1])
    in_order = np.lexsort((rows, found.rows.labels[found.starts[:-1]]))
    return replace(found.rows, order=rows[in_order], bounds=bounds, weights=copies[in_order])


def _design_effect(rows: RowSet, class_scales: NDArray[np.float64], sizes: NDArray[np.float64]) -> float:
    """How many times too large a chance gain is, by Rao and Scott's first-order correction (1981).

    A rare class counts for the most, since its rows are what a comparison of classes is short of.
    """
    weights = rows.totals * class_scales
    effects = class_scales * sizes * (squared_units(rows).astype(np.float64) / rows.totals.clip(1))
    others = (weights.sum() - weights) * (weights > 0)
    return float((others * effects).sum() / others.sum()) if others.any() else 1.0
