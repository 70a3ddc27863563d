"""How many independent rows each class is worth, once copies and uneven weights are allowed for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.copies import Copies, evidence_share, hash_columns
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.data.weights import squared_units
from fasttree.kernels.workers import Workers


@dataclass(frozen=True)
class EffectiveRows:
    by_class: NDArray[np.float64]  # Kish's number, with the copies of a row as one heavy row
    evidence: float  # the factor, at most 1, that turns `class_scales` from weights of rows into weights of evidence

    @classmethod
    def of(cls, table: Table, targets: Targets, workers: Workers) -> Self:
        totals, sizes = targets.rows.totals, _copies_of_mean_row(table, targets, workers)
        squares = squared_units(targets.rows).astype(np.float64).clip(1)
        return cls(totals * (totals / squares) / sizes, evidence_share(targets.class_scales, totals, sizes))


def _copies_of_mean_row(table: Table, targets: Targets, workers: Workers) -> NDArray[np.float64]:
    """By class."""
    rows, hashes = targets.rows, hash_columns(table.columns, workers)
    sizes = np.ones(len(targets.classes))
    # One sort shows that all the rows differ, at a small part of the cost of grouping them.
    if rows.repeats is None and np.diff(np.sort(hashes)).all():
        return sizes
    copies = Copies.find(table, targets, hashes)
    for label in np.flatnonzero(rows.totals):
        sizes[label] = 1 / copies.evidence(1.0 * (np.arange(len(sizes)) == label))
    return sizes
