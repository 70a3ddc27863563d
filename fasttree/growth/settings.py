"""What a learner tells the builder: how to score, how to search and when to stop."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.data.targets import Targets

COUNTED_CUTS_A_COLUMN = 8  # neighbouring thresholds are nearly one hypothesis


@dataclass(frozen=True)
class Scoring:
    criterion: str
    class_scales: NDArray[np.float64]
    has_repeats: bool
    rows_per_unit: float
    least_rows: float  # on each side of a test; 0 lets any row stand alone, however light

    @classmethod
    def of(cls, targets: Targets, criterion: str, least_rows: int) -> "Scoring":
        rows_per_unit = targets.n_rows / int(targets.totals.sum())
        least = least_rows if least_rows > 1 else 0
        return cls(criterion, targets.class_scales, targets.has_repeats, rows_per_unit, least)


@dataclass(frozen=True)
class SearchSettings:
    max_test_size: int
    charge: float  # bits of gain that each condition must bring
    is_exact: bool = False  # find the best single threshold over all values, and not only near the best bin edge
    is_classic: bool = False
    beam_width: int = 2
    lookahead: int = 2
    grid_size: int = 8  # thresholds offered for each column, beside its best
    most_columns: int = 256
    # A node's m-of-n search sees an eighth of its rows, within these limits. Its result is checked on all of them.
    least_sample: int = 4096
    most_sample: int = 32768


@dataclass(frozen=True)
class StopRule:
    max_depth: int | None = None
    least_merit: float = -np.inf  # for each effective row; a node with no better test is a leaf
    patience: int | None = None  # splits in a row that may fail to pay their charge; None for any number


def charge_for(bins: Bins) -> float:
    """The bits that it takes to name one of a table's conditions."""
    sizes = np.diff(bins.offsets)
    # A bin with no one value of its own may be just the empty gap between two that have one.
    has_value = np.add.reduceat(~np.isnan(bins.only_values), bins.offsets[:-1])
    n_values = np.maximum(has_value, sizes - 2 - 2 * has_value)
    return float(np.log2(2 * max(np.clip(n_values - 1, 0, COUNTED_CUTS_A_COLUMN).sum(), 1)))
