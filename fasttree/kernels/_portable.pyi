# Arguments typed Any are records of arrays from the layers above; the .pyx files name each.

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Int32s: TypeAlias = NDArray[np.int32]
_Int64s: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]

CONDITION: np.dtype[np.void]
CRITERIA: tuple[str, ...]
MAX_TEST_SIZE: int
SIGHTING: np.dtype[np.void]
VALUE_KINDS: tuple[str, ...]
VALUE_TYPES: tuple[np.dtype[Any], ...]
WINDOW: np.dtype[np.void]

class StopFlag:
    is_set: bool

class Columns:
    n_rows: int
    n_columns: int
    def __init__(self, layouts: _Int64s, n_rows: int, owners: object) -> None: ...
    @property
    def n_bytes(self) -> int: ...
    def take(self, rows: _Int32s, first_column: int, stop_column: int) -> _Floats: ...

class Binned:
    codes: NDArray[np.unsignedinteger]
    def __init__(self, raw: Columns, bins: Any, keeps_transpose: bool) -> None: ...

class Rows:
    def __init__(self, table: Binned, order: _Int32s, weights: _Int64s | None) -> None: ...

class Chooser:
    def __init__(self, table: Binned, scoring: Any, settings: Any, stop: StopFlag) -> None: ...
    def propose(
        self,
        rows: Rows,
        spans: _Int64s,
        totals: _Int64s,
        slots: _Int64s,
        histograms: _Int64s,
        seeds: NDArray[np.uint64],
        first: int,
        stop: int,
    ) -> tuple[Any, ...]: ...

class Placer:
    def __init__(self, table: Binned, scoring: Any) -> None: ...
    def place(
        self, proposals: Any, first: int, totals: _Int64s, yes_weights: _Int64s, starts: _Int64s, sightings: Any
    ) -> _Floats: ...
    def pick(self, nodes: _Int64s, totals: _Int64s, merits: _Floats) -> NDArray[np.intp]: ...

def bin_rows(table: Binned, start: int, stop: int) -> None: ...
def cheapest_subtree(first_child: _Int32s, leaf_costs: _Floats, test_costs: _Floats) -> NDArray[np.bool_]: ...
def count_additions(table: Binned, scoring: Any, class_rows: Any, ranges: _Int32s, steps: Any) -> _Floats: ...
def count_histograms(rows: Rows, pieces: _Int64s, histograms: _Int64s) -> None: ...
def draw(rows: _Int32s, weights: _Int64s | None, n_draws: int, seed: int) -> _Int32s: ...
def entropies(weights: _Floats) -> _Floats: ...
def find_edges(
    samples: _Floats, max_bins: int, is_everything: bool, is_integer: NDArray[np.uint8]
) -> list[tuple[_Floats, _Floats]]: ...
def find_leaves(columns: Columns, tests: Any, first_child: _Int32s, first: int, stop: int) -> NDArray[np.intp]: ...
def group_by_class(labels: NDArray[np.intp], n_classes: int) -> tuple[_Int32s, _Int64s]: ...
def partition(
    rows: Rows, tests: Any, test_of_span: _Int64s, spans: _Int64s, middles: _Int64s, yes_weights: _Int64s
) -> None: ...
def survey(rows: Rows, proposals: Any, pieces: _Int64s, results: _Int64s) -> NDArray[np.uint8]: ...
