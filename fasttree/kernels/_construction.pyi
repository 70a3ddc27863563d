# The stubs of construction/parts.pyx.

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.uint64]
_Weights: TypeAlias = NDArray[np.float64]

class SubsetSearch:
    def __init__(
        self, conditions: _Words, valid: _Words, weights: _Weights, first: int, stop: int, most_size: int, price: float
    ) -> None: ...
    def find(self) -> list[int]: ...

class Shedder:
    def __init__(self, masks: _Words, sides: _Words, weights: _Weights) -> None: ...
    def keep(self, price: float) -> list[int]: ...

def pack_conditions(
    columns: Any, tests: Any, rows: NDArray[np.int32], by_word: _Words, first: int, stop: int
) -> None: ...
def weigh_literals(
    by_word: _Words, n_cuts: int, masks: _Words, weights: _Weights, bounds: NDArray[np.int64], most_rows: int
) -> _Weights: ...
def weigh_masks(masks: _Words, weights: _Weights, bounds: NDArray[np.int64]) -> _Weights: ...
