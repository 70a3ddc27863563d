"""A table's rows as baskets. A Boolean column is one item, and a categorical column has an item for each value."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fasttree.data import values
from fasttree.data.schema import Kind, plain_label
from fasttree.data.sources import open_source
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.mining.baskets import Baskets, Vocabulary, runs_as_matrix
from fasttree.model.node_tests import offsets_of


class NumericColumnError(ValueError):
    """A column that must be binned, or named as categories, before it can be mined."""

    def __init__(self, name: Hashable, example: object) -> None:
        super().__init__(
            f"Column {name!r} holds values such as {example}, but items come from categories, or from 0 and 1. "
            f"Bin it, as in pd.qcut(frame[{name!r}], 4, duplicates='drop'); or if it holds codes, use "
            ".astype('category'); or if it holds quantities, compare it with `> 0`."
        )
        self.name, self.example = name, example


def _refuse(numbers: NDArray[Any], name: Hashable) -> NoReturn:
    raise NumericColumnError(name, numbers[_are_stray(numbers)][0])


def _are_stray(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    return (numbers != 0) & (numbers != 1) & (numbers == numbers)


def _list_flags(flags: NDArray[np.bool_], workers: Workers) -> Any:
    """As a sparse matrix, read in the order in which it lies."""
    if not flags.flags.c_contiguous and abs(flags.strides[0]) < abs(flags.strides[1]):
        return _list_flags(np.ascontiguousarray(flags.T), workers).T
    cells = np.ascontiguousarray(flags).view(np.uint8)
    parts = workers.share_evenly(
        lambda start, stop: native.list_flags(cells[start:stop]), len(cells), cells.shape[1] / 4
    )
    lengths, columns = map(np.concatenate, zip(*parts, strict=True))
    return runs_as_matrix(offsets_of(lengths), columns, flags.shape[1])


def _from_numbers(numbers: Any, names: list[Hashable], workers: Workers) -> Any:
    if sparse.issparse(numbers):
        matrix = sparse.csc_array(numbers, copy=True)
        matrix.sum_duplicates()
        if (is_stray := _are_stray(matrix.data)).any():
            _refuse(matrix.data, names[np.searchsorted(matrix.indptr, is_stray.argmax(), "right") - 1])
        matrix.data = matrix.data == 1
        matrix.eliminate_zeros()
        return matrix
    if numbers.dtype == bool:
        return _list_flags(numbers, workers)
    flags = numbers == 1
    if np.count_nonzero(flags) + np.count_nonzero(numbers == 0) < numbers.size:
        for column in np.flatnonzero(_are_stray(numbers).any(axis=0))[:1]:
            _refuse(numbers[:, column], names[column])
    return _list_flags(flags, workers)


def _plain_numbers(data: Any) -> Any:
    """The table as one array or sparse matrix, if it is one or all its columns have one plain type."""
    if sparse.issparse(data):
        return data
    if isinstance(data, pd.DataFrame) and len(types := set(data.dtypes)) == 1:
        (dtype,) = types
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return data.to_numpy()
    return data if type(data) is np.ndarray and data.dtype.kind in "biuf" else None


def _from_column(series: pd.Series, name: Hashable) -> tuple[list[Hashable] | None, list[int], NDArray[np.integer]]:
    """Its categories (None for a Boolean column), the number of rows of each item, and those rows in turn."""
    rows: Any = None
    if isinstance(series.dtype, pd.SparseDtype):
        if pd.isna(series.sparse.fill_value) or series.sparse.fill_value == 0:
            rows, series = series.array.sp_index.indices, pd.Series(series.array.sp_values, copy=False)
        else:
            series = series.sparse.to_dense()
    kind = Kind.NUMBER if series.dtype == bool else values.find_kind(series, str(name))
    if kind in (Kind.NUMBER, Kind.BOOLEAN):
        numbers = values.to_numbers(series, kind)
        if series.dtype != bool and _are_stray(numbers).any():
            _refuse(numbers, name)
        found = np.flatnonzero(numbers == 1)
        return None, [len(found)], found if rows is None else rows[found]
    if kind is not Kind.CATEGORY:
        raise NumericColumnError(name, series.dropna().iloc[0])
    declared = values.declared_levels(series)
    levels = pd.Categorical(series) if declared is None else declared
    found = np.argsort(levels.codes, kind="stable")
    n_missing, *counts = np.bincount(np.add(levels.codes, 1, dtype=np.intp), None, len(levels.categories) + 1).tolist()
    found = found[n_missing:]
    return list(map(plain_label, levels.categories.tolist())), counts, found if rows is None else rows[found]


def baskets_of_table(data: Any, absent: list[Any], workers: Workers) -> Baskets:
    source = open_source(data)
    names = list(source.names or range(source.shape[1]))
    if (numbers := _plain_numbers(data)) is not None:
        return Baskets.of(Vocabulary(names, is_ordered=True), _from_numbers(numbers, names, workers))
    labels: list[Hashable] = []
    columns: dict[Hashable, list[Hashable]] = {}
    counts, rows, is_kept = [], [], []
    for column, name in enumerate(names):
        categories, own_counts, own_rows = _from_column(source.series(column), name)
        if categories is not None:
            columns[name] = [f"{name if source.names else f'x{name}'}={category}" for category in categories]
        labels += columns.get(name, [name])
        is_kept += [True] if categories is None else [category not in absent for category in categories]
        counts += own_counts
        rows.append(own_rows.astype(np.int32))
    if len(set(labels)) < len(labels):
        raise ValueError(f"Two items would both be called {Counter(labels).most_common(1)[0][0]!r}. Rename a column.")
    matrix = runs_as_matrix(offsets_of(np.array(counts, np.int64)), np.concatenate(rows), source.shape[0]).T
    if not all(is_kept):
        kept = np.flatnonzero(is_kept)
        labels, matrix = [labels[item] for item in kept.tolist()], matrix[:, kept]
    return Baskets.of(Vocabulary(labels, columns, is_ordered=True), matrix)
