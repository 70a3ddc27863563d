"""How many independent rows each class is worth, once copies and uneven weights are allowed for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.sampled_copies import find_copies
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels.workers import Workers


@dataclass(frozen=True)
class EffectiveRows:
    by_class: NDArray[np.float64]  # Kish's number, with the copies of a row as one heavy row
    evidence: float  # the factor, at most 1, that turns `class_scales` from weights of rows into weights of evidence

    @classmethod
    def of(cls, table: Table, targets: Targets, workers: Workers) -> Self:
        copies, totals = find_copies(table, targets, workers), targets.rows.totals
        scales = totals / targets.rows.squared_units.astype(np.float64).clip(1)  # were there no copies
        by_class = [totals[k] * scales[k] * copies.evidence(alone) for k, alone in enumerate(np.diag(scales))]
        return cls(np.array(by_class), copies.evidence(targets.class_scales))
