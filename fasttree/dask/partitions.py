"""A Dask array or frame as partitions of rows, which can be read again a few columns at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from fasttree.dask.rounds import Rounds, task
from fasttree.model.node_tests import Offsets, offsets_of


@dataclass(frozen=True)
class Partitions:
    empty: Any  # a table of the same columns, with no rows
    read: Callable[[tuple[int, ...] | None], list[Delayed]]  # these columns, or with None, the whole
    lengths: tuple[int, ...] | None  # if known
    reads_columns_apart: bool

    @classmethod
    def of(cls, collection: Any) -> Self:
        if isinstance(collection, cls):
            return collection
        if isinstance(collection, da.Array):
            if collection.ndim == 2 and collection.numblocks[1] > 1:
                collection = collection.rechunk({1: -1})
            blocks, lengths = collection.to_delayed().ravel().tolist(), collection.chunks[0]
            empty = np.empty((0, *collection.shape[1:]), collection.dtype)

            def read_blocks(columns: tuple[int, ...] | None) -> list[Delayed]:
                return blocks if columns is None else [task(_take_columns, block, columns=columns) for block in blocks]

            return cls(empty, read_blocks, None if np.isnan(lengths).any() else lengths, False)

        @cache
        def read(columns: tuple[int, ...] | None) -> list[Delayed]:
            chosen = collection if columns is None else collection[collection.columns[list(columns)].tolist()]
            # Dask's full optimisation would join partitions, and differently for each choice of columns.
            return chosen.simplify().to_delayed(optimize_graph=False)

        return cls(collection._meta, read, None, not _has_step(collection, "FromGraph", "FromPandas"))

    def measure(self, rounds: Rounds) -> tuple[int, ...]:
        if self.lengths is not None:
            return self.lengths
        parts = self.read((0,) if self.reads_columns_apart and self.empty.ndim == 2 else None)
        return tuple(rounds.run(task(len, part) for part in parts))


def is_spread(table: Any) -> bool:
    return isinstance(table, Partitions) or dask.is_dask_collection(table)


def _take_columns(block: Any, columns: tuple[int, ...]) -> Any:
    return block[:, list(columns)]


def _has_step(collection: Any, *words: str) -> bool:
    steps = (
        collection.expr.lower_completely().walk()
        if hasattr(collection, "simplify") and not isinstance(collection, da.Array)
        else ()
    )
    return any(word in type(step).__name__ for step in steps for word in words)


def settle(collections: Sequence[Any], rounds: Rounds) -> Sequence[Any]:
    """Computed once, if there is a shuffle: its rows come in another order each time."""
    is_shuffled = any(dask.is_dask_collection(item) and _has_step(item, "Shuffle", "P2P") for item in collections)
    return rounds.keep(collections) if is_shuffled else collections


def _slice(values: Any, start: int, stop: int) -> Any:
    return getattr(values, "iloc", values)[start:stop]


def _join_slices(*parts: Any, ranges: list[tuple[int, int]]) -> Any:
    slices = [_slice(part, *bounds) for part, bounds in zip(parts, ranges, strict=True)]
    return pd.concat(slices) if hasattr(slices[0], "iloc") else np.concatenate(slices)


def align(column: Any, name: str, starts: Offsets, rounds: Rounds) -> list[Delayed]:
    """A column of one value a row, in parts that run between the starts."""
    if is_spread(column):
        partitions = Partitions.of(column)
        parts, own = partitions.read(None), offsets_of(np.array(partitions.measure(rounds), np.int64))
    else:
        column = column if isinstance(column, pd.Series) else np.asarray(column)
        column = np.broadcast_to(column, starts[-1]) if column.ndim == 0 else column
        parts, own = None, np.array([0, len(column)])
    if own[-1] != starts[-1]:
        raise ValueError(f"X has {starts[-1]:,} rows, but {name} has {own[-1]:,}: inconsistent numbers of samples.")
    aligned = []
    for start, stop in pairwise(starts.tolist()):
        if parts is None:
            aligned.append(dask.delayed(_slice(column, start, stop), traverse=False))
            continue
        first, last = int(own.searchsorted(start, "right")) - 1, int(own.searchsorted(stop))
        ranges = [(max(start - at, 0), stop - at) for at in own[first:last].tolist()]
        is_whole = own[first : last + 1].tolist() == [start, stop]
        aligned.append(parts[first] if is_whole else task(_join_slices, *parts[first:last], ranges=ranges))
    return aligned
