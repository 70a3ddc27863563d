"""The result of `frequent_itemsets`."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.mining.baskets import Vocabulary, in_label_order, number_items
from fasttree.model.node_tests import offsets_of

SETS_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets:
    """Itemsets in flat arrays, shorter ones first. Iteration gives each as a frozenset, with its number of baskets.

    Itemset i holds labels[j] for each j in items[starts[i]:starts[i + 1]].
    """

    labels: list[Hashable]
    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    counts: NDArray[Any]
    n_baskets: int
    kind: str = "all"
    vocabulary: Vocabulary | None = None

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        """From the columns `support` and `itemsets`. They do not tell the number of baskets, so counts are shares."""
        try:
            supports = np.array(frame["support"], np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The column 'support' must hold numbers: {error}") from None
        if len(strays := supports[~((supports > 0) & (supports <= 1))]):
            raise ValueError(f"The column 'support' holds {strays[0]}, but a support is above 0 and at most 1.")
        labels, matrix = number_items(frame["itemsets"].to_list())
        order, by_length = in_label_order(labels), np.argsort(np.diff(matrix.indptr), kind="stable")
        matrix = matrix[by_length][:, order]
        starts, items = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        return cls([labels[item] for item in order], starts, items, supports[by_length], 1)

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[tuple[frozenset[Any], int]]:
        step = max(SETS_AT_ONCE, len(self.labels))
        for start in range(0, len(self), step):
            chosen = np.arange(start, min(start + step, len(self)))
            yield from zip(self.as_sets(chosen), self.counts[chosen].tolist(), strict=True)

    def __repr__(self) -> str:
        kind = "frequent" if self.kind == "all" else self.kind
        return f"<{len(self):,} {kind} itemset{'s' * (len(self) != 1)} from {self.n_baskets:,} baskets>"

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def as_sets(self, chosen: NDArray[np.integer]) -> NDArray[np.object_]:
        sets = native.label_runs(self.labels, self.starts, self.items, chosen.astype(np.int64, copy=False))
        return np.fromiter(sets, object, len(sets))

    def to_frame(self) -> pd.DataFrame:
        """A row for each itemset, with mlxtend's columns: `support`, a share of the baskets, and `itemsets`."""
        sets = pd.Series(self.as_sets(np.arange(len(self))), dtype=object, copy=False)
        return pd.DataFrame({"support": self.counts / self.n_baskets, "itemsets": sets}, copy=False)

    def sorted(self, *, across_sets: bool = False) -> Self:
        """With each set's items in the order of `labels`; if `across_sets`, sets of one length in that order too."""
        items, counts = self.items.copy(), self.counts.copy()
        for length, (first, stop) in enumerate(pairwise(offsets_of(np.bincount(self.lengths)).tolist())):
            if length and first < stop:
                block = items[self.starts[first] : self.starts[stop]].reshape(-1, length)
                block.sort()
                if across_sets:
                    order = np.lexsort(block.T[::-1])
                    block[:], counts[first:stop] = block[order], counts[first:stop][order]
        return replace(self, items=items, counts=counts)
