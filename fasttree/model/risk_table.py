"""What training showed of a checklist: the risk at each count of its conditions, and how often it is right."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

INTERVAL_CONFIDENCE = 0.95
BOUND_CONFIDENCE = 0.9  # so that two floors both hold in four fits of five


class Rate(NamedTuple):
    """A sensitivity or specificity. The interval and the bound are for new rows."""

    training: float  # by sample weight
    low: float
    high: float
    bound: float  # the least that it is likely to be
    floor: float  # 0 if there is none


@dataclass(frozen=True)
class RiskTable:
    """Entry i of each array is for the rows that met exactly i conditions."""

    positive: int  # the position of the class that the checklist detects
    n_rows: NDArray[np.int64]
    risks: NDArray[np.float64]  # that class's share of the rows' sample weight; 0 where there are none
    # A file of format version 1 has none of these.
    n_positive: NDArray[np.int64] | None = None
    sensitivity: Rate | None = None
    specificity: Rate | None = None

    @property
    def is_weighted(self) -> bool:
        """Whether the risks are other than shares of the rows."""
        implied = self.risks * self.n_rows
        counted = implied.round() if self.n_positive is None else self.n_positive
        return not np.allclose(implied, counted, rtol=1e-12, atol=1e-9)
