"""Targets whose weights count evidence, for the learners that tell structure from chance by description length."""

from dataclasses import replace

import numpy as np

from fasttree.data.copies import Copies, Counts, design_effect, hash_columns, observation_sizes
from fasttree.data.row_sets import RowSet
from fasttree.data.table import Table
from fasttree.data.targets import Targets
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
        bounds = found.class_bounds
        copies = _winsorise(found, bounds) if rows.has_repeats else found.copies
        sizes = observation_sizes(copies, found.observations, bounds)
        if not np.array_equal(copies, found.copies):
            rows = _one_row_a_group(found, copies, bounds)
    excess = design_effect(rows, targets.class_scales, sizes)
    return replace(targets, rows=rows, class_scales=targets.class_scales / excess)


def _winsorise(found: Copies, bounds: Counts) -> Counts:
    """By group: its copies, up to a limit for its class.

    The limit rises from one copy, so that a few huge observations cannot set the scale by which they are judged.
    """
    copies = found.observations
    for _ in range(MAX_ITERATIONS):
        limits = np.floor(MAX_ROWS_OF_EVIDENCE * observation_sizes(copies, found.observations, bounds))
        before, copies = copies, np.minimum(found.copies, limits.repeat(np.diff(bounds)) * found.observations)
        if np.array_equal(before, copies):
            break
    return copies.astype(np.int64)


def _one_row_a_group(found: Copies, copies: Counts, bounds: Counts) -> RowSet:
    """In the table's order within each class, which is the quickest to read."""
    rows = np.maximum.reduceat(found.rows.order, found.starts[:-1])
    in_order = np.lexsort((rows, found.rows.labels[found.starts[:-1]]))
    return replace(found.rows, order=rows[in_order], bounds=bounds, weights=copies[in_order])
