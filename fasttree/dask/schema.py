"""The schema of a table in partitions."""

from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from fasttree.dask.partitions import Partitions
from fasttree.dask.rounds import Rounds, narrow, task
from fasttree.data import values
from fasttree.data.row_sets import RowSet
from fasttree.data.schema import Kind, Schema
from fasttree.data.sources import Source, open_source
from fasttree.data.table import declared_categories

# By column: an example of each kind that it holds, and how often it has each label.
Findings = dict[int, tuple[dict[Kind, Any], pd.Series]]


def _count_labels(labels: pd.Series, copies: Any, name: str) -> pd.Series:
    positions, found = values.factorize(labels, name)
    counts = np.bincount(np.add(positions, 1, dtype=np.intp), copies, len(found) + 1)[1:]
    return pd.Series(counts, pd.Index(found, object, tupleize_cols=False))[counts > 0]


def _examine(data: Any, rows: RowSet, names: dict[int, str], declared: set[int], trusts_dtypes: bool) -> Findings:
    source, findings = open_source(data), {}
    copies = rows.copies_by_row(source.shape[0])
    for position, (column, name) in enumerate(names.items()):
        series = source.series(position)
        if not trusts_dtypes and column not in declared:
            series = values.without_categories(series)
        kind = Kind.CATEGORY if column in declared else values.find_kind(series, name)
        known = series.iloc[series.notna().to_numpy().argmax() :][:1].dropna().tolist()
        # A partition of objects that are all missing could be of any kind.
        kinds = {kind: known} if known or series.dtype != object or column in declared else {}
        findings[column] = (
            kinds,
            _count_labels(series, copies, name) if kind is Kind.CATEGORY else pd.Series(dtype=float),
        )
    return findings


def _join(*parts: Findings) -> Findings:
    joined = {}
    for column in parts[0]:
        kinds: dict[Kind, Any] = {}
        for part in parts:
            kinds |= {kind: known for kind, known in part[column][0].items() if not kinds.get(kind)}
        counts = pd.concat([part[column][1] for part in parts])
        joined[column] = (
            kinds,
            _count_labels(counts.index.to_series(), counts.to_numpy(), "") if len(counts) else counts,
        )
    return joined


def _one_kind(kinds: dict[Kind, Any], name: str) -> Kind:
    seen = [kind for kind, known in kinds.items() if known] or list(kinds)
    if len(seen) > 1 and set(seen) != {Kind.NUMBER, Kind.BOOLEAN}:
        examples = " and ".join(repr(kinds[kind][0]) for kind in seen if kinds[kind])
        raise ValueError(
            f"Column {name!r} holds values of different kinds in different partitions, such as {examples}."
        )
    return seen[0] if len(seen) == 1 else Kind.NUMBER


def learn_schema(
    X: Partitions, kept: list[int], row_sets: list[Delayed], categorical_features: Any, rounds: Rounds
) -> Schema:
    """`row_sets` are those of the `kept` partitions. Only columns that may not be plain numbers are read."""
    outline, is_frame = Source(), isinstance(X.empty, pd.DataFrame)
    outline.shape, outline.names = X.empty.shape, tuple(X.empty.columns) if is_frame else None
    schema, declared = Schema(outline.shape[1], outline.names), declared_categories(categorical_features, outline)
    dtypes = X.empty.dtypes if is_frame else [X.empty.dtype] * schema.n_columns
    is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes]
    names = {column: schema.name(column) for column, plain in enumerate(is_plain) if not plain or column in declared}
    if not names:
        return schema
    parts = X.read(tuple(names))
    settings = {"names": names, "declared": declared, "trusts_dtypes": isinstance(categorical_features, str)}
    findings = [task(_examine, parts[index], rows, **settings) for index, rows in zip(kept, row_sets, strict=True)]
    for column, (kinds, counts) in rounds.run([task(_join, *narrow(_join, findings))])[0].items():
        if (kind := _one_kind(kinds, names[column])) is not Kind.NUMBER:
            schema.kinds[column] = kind
        if kind is Kind.CATEGORY:
            found = counts if len(counts) else pd.Series([1.0], [None])  # every value is missing
            schema.categories[column] = values.learn_categories(
                found.index.to_series(), names[column], found.to_numpy()
            )[0]
    return schema
