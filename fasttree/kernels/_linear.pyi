# The stubs of linear/parts.pyx.

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels._portable import Columns, StopFlag

_Int32s: TypeAlias = NDArray[np.int32]
_Int64s: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]

COLUMN_FACTS: np.dtype[np.void]
M5_NODE: np.dtype[np.void]
M5_SLOPE: np.dtype[np.void]
MAX_NODE_TERMS: int
READING: np.dtype[np.void]
SMALLEST_RIDGE: float

class Cells:
    columns: Columns
    n_rows: int
    total_weight: float
    def __init__(self, columns: Columns, rows: _Int32s, weights: _Floats | None) -> None: ...
    def describe(self, columns: NDArray[np.intp]) -> NDArray[Any]: ...

class Design:
    cells: Cells
    n_terms: int
    def __init__(self, cells: Cells, readings: NDArray[Any], ranks: _Int32s) -> None: ...
    def count_entries(self, first: int, stop: int) -> _Int64s: ...
    def write_entries(self, starts: _Int64s, values: _Floats, positions: _Int32s, first: int, stop: int) -> None: ...

class M5Splitter:
    def __init__(
        self,
        design: Design,
        values: _Floats,
        slots: _Int32s,
        gaps: _Floats,
        targets: _Floats,
        weights: _Floats | None,
        takes_square_roots: bool,
        variance: float,
    ) -> None: ...

class M5Limb:
    @staticmethod
    def root(plan: Any, starts: _Int64s, flag: StopFlag) -> M5Limb: ...
    @property
    def n_rows(self) -> int: ...
    def finish(self) -> None: ...
    def fork(self) -> list[M5Limb]: ...
    def join(self, left: M5Limb, right: M5Limb) -> None: ...
    def results(self) -> tuple[NDArray[Any], NDArray[Any]]: ...

class LMSStepper:
    n_updates: int
    largest_square: float
    def __init__(
        self,
        design: Design,
        sparse_rows: Any,
        targets: _Floats,
        target_shift: float,
        weight_scale: float,
        weights: _Floats,
        n_updates: int,
        rate: float,
        settling: float,
        flag: StopFlag,
    ) -> None: ...
    @property
    def weights(self) -> _Floats: ...
    def restart_average(self) -> None: ...
    def run(self, order: _Int32s) -> None: ...
    def sum_squared_errors(self, scale: float, start: int, stop: int) -> float: ...

def evaluate_equations(columns: Columns, packed: Any, leaves: NDArray[np.intp], first: int) -> _Floats: ...
def select_terms(products: _Floats, n_terms: int, weight: float, ridge: float, flag: StopFlag) -> NDArray[np.bool_]: ...
def shuffle_runs(n_rows: int, run_length: int, seed: int) -> _Int32s: ...
def sum_products(design: Design, targets: _Floats, first: int, stop: int, flag: StopFlag) -> _Floats: ...
