"""The caller's data as baskets of items."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fasttree.kernels import native
from fasttree.kernels.workers import Workers


@dataclass(frozen=True)
class Vocabulary:
    """Every item of some data. `columns` gives the items of each categorical column."""

    labels: list[Hashable]
    columns: dict[Hashable, list[Hashable]] = field(default_factory=dict)
    is_ordered: bool = False  # whether the order is a table's, and not merely that in which items were met


@dataclass(frozen=True)
class Baskets:
    """`matrix` is sparse, with a row for each basket and a column for each item. No cell is stored twice."""

    vocabulary: Vocabulary
    matrix: Any
    counts: NDArray[np.int64]  # by item

    @classmethod
    def of(cls, vocabulary: Vocabulary, matrix: Any) -> Self:
        matrix = matrix.tocsc()
        return cls(vocabulary, matrix, np.diff(matrix.indptr).astype(np.int64))

    def __len__(self) -> int:
        return self.matrix.shape[0]


def runs_as_matrix(starts: NDArray[np.integer], items: NDArray[np.integer], n_items: int) -> Any:
    """A sparse matrix with a row for each run."""
    index_type = np.int32 if len(items) < 2**31 else np.int64
    parts = np.ones(len(items), bool), items.astype(index_type, copy=False), starts.astype(index_type, copy=False)
    return sparse.csr_array(parts, shape=(len(starts) - 1, n_items))


def in_label_order(labels: list[Any]) -> list[int]:
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return sorted(range(len(labels)), key=lambda i: (type(labels[i]).__name__, repr(labels[i])))


def as_list(values: Any) -> list[Any]:
    """One value or a collection of them, as a list."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]


def _items_of(basket: Any) -> list[Any]:
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        raise TypeError(f"Each basket must be a list, tuple or set of items, but one is {basket!r:.60}.")
    return basket.tolist() if isinstance(basket, np.ndarray) and basket.dtype.kind not in "mM" else list(basket)


def number_items(collections: Iterable[Any]) -> tuple[list[Hashable], Any]:
    """The distinct items, and a matrix with a row for each collection. None and NaN are not items."""
    try:
        labels, starts, items = native.number_items(collections, _items_of)
    except TypeError as error:
        if "unhashable" not in str(error):
            raise
        raise TypeError(f"An item must be text, a number or another hashable value ({error}).") from None
    matrix = runs_as_matrix(starts, items, len(labels))
    is_missing = pd.isna(np.fromiter(labels, object, len(labels)))
    if is_missing.any():
        kept = np.flatnonzero(~is_missing)
        return [labels[item] for item in kept.tolist()], matrix[:, kept]
    return labels, matrix


def _is_table(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim != 1
    return sparse.issparse(data) or hasattr(data, "columns") or hasattr(type(data), "collect")


def _holds_flags(rows: Any, labels: list[Hashable]) -> bool:
    """Whether lists are the rows of a matrix of 0 and 1, and not baskets of items with those names."""
    if not (
        0 < len(labels) <= 2 and set(labels) <= {0, 1} and all(isinstance(r, list | tuple | np.ndarray) for r in rows)
    ):
        return False
    widths = set(map(len, rows))
    return len(widths) == 1 and (
        isinstance(labels[0], bool | np.bool_) or any(len(set(row)) < len(row) for row in rows)
    )


def open_baskets(data: Any, absent: Any, workers: Workers) -> Baskets:
    absent = [] if absent is None else as_list(absent)
    if isinstance(data, Baskets):
        return data
    if not _is_table(data):
        if isinstance(data, str | bytes) or not isinstance(data, Iterable):
            raise TypeError(
                f"data must be a list of baskets, a matrix or a frame, not {data!r:.60}. "
                "For a file, pass read_baskets(path) or read_table(path)."
            )
        data = data.to_pylist() if hasattr(data, "to_pylist") else data.to_list() if hasattr(data, "to_list") else data
        rows = data if isinstance(data, list) else list(data.values() if isinstance(data, Mapping) else data)
        if not rows:
            raise ValueError("data has no baskets.")
        labels, matrix = number_items(rows)
        if not _holds_flags(rows, labels):
            if absent:
                kept = [item for item, label in enumerate(labels) if label not in absent]
                labels, matrix = [labels[item] for item in kept], matrix[:, kept]
            return Baskets.of(Vocabulary(labels), matrix)
        data = np.array(rows, float)
    from fasttree.mining.table_items import baskets_of_table

    return baskets_of_table(data, absent, workers)
