# The stubs of mining/parts.pyx.

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels._portable import StopFlag

ITEMSET_KINDS: tuple[str, ...]
LONGEST_RULE: int
MOST_ITEMSET_DEPTH: int
MOST_TREATMENT_SIZE: int

def number_items(
    collections: Iterable[Any], as_list: Callable[[Any], list[Any]]
) -> tuple[list[Hashable], NDArray[np.int64], NDArray[np.int32]]: ...
def label_runs(
    labels: list[Hashable], starts: NDArray[np.int64], items: NDArray[np.int32], chosen: NDArray[np.int64]
) -> list[frozenset[Any]]: ...
def list_flags(flags: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...

class Projection:
    has_bits: bool

def project_baskets(
    starts: NDArray[np.int64], ranks: NDArray[np.int32], items: NDArray[np.int32], counts: NDArray[np.int64]
) -> Projection: ...

class ItemsetQuota:
    n_sets: float
    n_items: float
    is_spent: bool
    is_too_deep: bool
    def __init__(self, most_sets: float, most_items: float) -> None: ...

class ItemsetMiner:
    def __init__(
        self, root: Projection, kind: int, least_count: int, longest: int, quota: ItemsetQuota, stop: StopFlag
    ) -> None: ...
    def mine(self, first: int, stop: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...

class BasketIntersector:
    def __init__(self, miner: ItemsetMiner, baskets: NDArray[np.uint64]) -> None: ...
    def mine(self, first: int, stop: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...

def expand_families(
    heads: NDArray[np.int32], members: NDArray[np.int32], order: NDArray[np.int64], longest: int
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]: ...

class RuleSplitter:
    def __init__(
        self,
        starts: NDArray[np.int64],
        items: NDArray[np.int32],
        counts: NDArray[np.float64],
        may_precede: NDArray[np.bool_],
        may_follow: NDArray[np.bool_],
        must_appear: NDArray[np.bool_],
        longest_antecedent: int,
        longest_consequent: int,
    ) -> None: ...
    def split(self, first: int, least_confidence: float, count_to_pass: float) -> tuple[NDArray[np.int64], int]: ...

class TreatmentSearch:
    baseline_merit: float
    open_merit: float
    n_nodes: int
    could_go_deeper: bool
    def __init__(
        self, bins: Any, scores: NDArray[np.float64], floor: float, is_cut: bool, n_wanted: int, stop: StopFlag
    ) -> None: ...
    def run(self, longest: int, width: int, most_nodes: int) -> None: ...
    def treatments(self) -> list[list[tuple[int, int]]]: ...
