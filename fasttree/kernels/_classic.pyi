# The stubs of classic/parts.pyx.

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels._portable import Chooser, Columns, Rows, StopFlag

CASE: np.dtype[np.void]
TRAIT: np.dtype[np.void]

class ForkJourney:
    def __init__(self, columns: Columns, tree: Any, first: int, out: NDArray[Any]) -> None: ...
    def run(self, stop: int) -> None: ...

class ChainJourney:
    def __init__(self, columns: Columns, tree: Any, first: int, out: NDArray[Any]) -> None: ...
    def run(self, stop: int) -> None: ...

class Casebook:
    def __init__(
        self, columns: Columns, cases: NDArray[Any], traits: NDArray[Any], n_classes: int, most_values: int
    ) -> None: ...
    def survey(self, first: int, stop: int) -> None: ...
    def arrange(self) -> tuple[int, int]: ...
    def encode(self, start: int, stop: int) -> None: ...
    def sort(self, first: int, stop: int) -> None: ...
    def lower_to_values(self, column: int, bounds: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Pessimist:
    def __init__(self, confidence: float, deviate: float) -> None: ...
    def costs(self, weights: NDArray[np.float64], errors: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Grower:
    def __init__(
        self,
        book: Casebook,
        rules: Any,
        pessimist: Pessimist | None,
        raises: bool,
        stop: StopFlag,
        workers: Any,
        task_size: int,
    ) -> None: ...
    def grow(self) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float64]]: ...

class RuleMaker:
    is_done: bool
    def __init__(self, book: Casebook, rules: Any, pessimist: Pessimist, workers: Any) -> None: ...
    def add_rules(self, n_rules: int) -> float: ...
    def write_out(self) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.float64]]: ...

class CountSearch:
    def __init__(self, chooser: Chooser, plan: Any) -> None: ...
    def propose(
        self,
        rows: Rows,
        spans: NDArray[np.int64],
        totals: NDArray[np.int64],
        sample_sizes: NDArray[np.int64],
        n_starts: NDArray[np.int64],
        first: int,
        stop: int,
    ) -> tuple[tuple[Any, ...], NDArray[np.int64]]: ...

def split_by_counts(
    rows: Rows, scoring: Any, tests: Any, spans: NDArray[np.int64], totals: NDArray[np.int64], bits_a_branch: float
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]: ...
def first_likeliest(
    probabilities: NDArray[np.float64], class_order: NDArray[np.intp], tie: float
) -> NDArray[np.intp]: ...
