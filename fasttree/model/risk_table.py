"""What training showed at each count of a checklist's conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class RiskTable:
    """Entry i is for the rows that met exactly i conditions."""

    positive: int  # the position of the class that the checklist detects
    n_rows: NDArray[np.int64]
    risks: NDArray[np.float64]  # that class's share of the rows' weight; 0 where there are none
