"""From the caller's X to a schema and the kernels' raw columns."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data import values
from fasttree.data.schema import Categories, Kind, Schema
from fasttree.data.sources import FEW_CELLS, Source, layout_of
from fasttree.kernels import native

_NUMERIC = (Kind.NUMBER, Kind.BOOLEAN)
_IS_INTEGER = np.array([dtype.kind != "f" for dtype in native.VALUE_TYPES])


@dataclass(frozen=True)
class Table:
    schema: Schema
    columns: native.Columns
    holds_integers: NDArray[np.bool_]  # by column: whether its type has no values between whole numbers


def _assemble(schema: Schema, source: Source, layouts: NDArray[np.int64], converted: dict[int, NDArray[Any]]) -> Table:
    for column, array in converted.items():
        layouts[column] = layout_of(array)
    return Table(schema, native.Columns(layouts, source.shape[0], (source, converted)), _IS_INTEGER[layouts[:, 2]])


def declared_categories(categorical_features: Any, source: Source) -> set[int]:
    if categorical_features is None or (isinstance(categorical_features, str) and categorical_features == "from_dtype"):
        return set()
    if isinstance(categorical_features, str) or not isinstance(categorical_features, Iterable):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, or a list of names, positions or Booleans, "
            f"not {categorical_features!r}."
        )
    given, n_columns = list(categorical_features), source.shape[1]
    if given and all(isinstance(item, bool | np.bool_) for item in given):
        if len(given) != n_columns:
            raise ValueError(f"categorical_features has {len(given)} Booleans, but X has {n_columns} columns.")
        return set(np.flatnonzero(given).tolist())
    declared = set()
    for item in given:
        if isinstance(item, Integral) and 0 <= int(item) < n_columns:
            declared.add(int(item))
        elif isinstance(item, str) and item in (source.names or ()):
            declared.add((source.names or ()).index(item))
        else:
            raise ValueError(f"categorical_features has {item!r}, which is not a column of X.")
    return declared


def learn_table(
    source: Source, categorical_features: Any, copies: NDArray[np.number] | None, keeps_levels: bool = False
) -> Table:
    """Find the schema of a training table. `copies` says how many times each row counts, if not once.

    With `keeps_levels`, rare labels get codes too, and a categorical column keeps its declared levels in their order.
    """
    n_columns = source.shape[1]
    declared = declared_categories(categorical_features, source)
    trusts_dtypes = isinstance(categorical_features, str)
    kinds = dict.fromkeys(range(n_columns), Kind.BOOLEAN) if source.plain_kind == "b" else {}
    categories: dict[int, Categories] = {}
    schema = Schema(n_columns, source.names, kinds, categories)
    converted = {}
    for column in sorted(declared) if source.plain_kind else range(n_columns):
        series, name = source.series(column), schema.name(column)
        if not trusts_dtypes and column not in declared:
            series = values.without_categories(series)
        kind = Kind.CATEGORY if column in declared else values.find_kind(series, name)
        if kind is Kind.CATEGORY:
            categories[column], converted[column] = values.learn_categories(series, name, copies, keeps_levels)
        else:
            converted[column] = values.to_numbers(series, kind)
        if kind is not Kind.NUMBER:
            kinds[column] = kind
    return _assemble(schema, source, source.layouts(), converted)


def _match_columns(schema: Schema, source: Source, model_name: str) -> range | list[int]:
    if schema.names is not None and source.names is not None and schema.names != source.names:
        positions: dict[Hashable, int] = {name: position for position, name in enumerate(source.names)}
        absent = [name for name in schema.names if name not in positions]
        if absent:
            more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
            raise ValueError(f"X lacks columns that the model was fitted on: {', '.join(map(repr, absent[:5]))}{more}.")
        return [positions[name] for name in schema.names]
    if source.shape[1] != schema.n_columns:
        raise ValueError(
            f"X has {source.shape[1]} features, but {model_name} is expecting {schema.n_columns} features as input."
        )
    return range(schema.n_columns)


def simplify(X: Any, schema: Schema) -> Any:
    """A few rows of a frame of plain numbers as an array, which is far quicker to open than each column."""
    if (
        type(X) is pd.DataFrame
        and X.size <= FEW_CELLS
        and not schema.kinds
        and tuple(X.columns.tolist()) == schema.names
    ):
        array = X.to_numpy()
        return array if array.dtype.kind in "fiu" else X
    return X


def match_table(source: Source, schema: Schema, used: NDArray[np.integer], model_name: str) -> Table:
    """Read a table by a fitted schema. Only the `used` columns are converted, and only they may be read."""
    positions = _match_columns(schema, source, model_name)
    converted: dict[int, NDArray[Any]] = {}
    for column in used.tolist() if schema.kinds or not source.plain_kind else ():
        kind, name = schema.kind(column), schema.name(column)
        if source.plain_kind and kind in _NUMERIC:
            continue
        series = source.series(positions[column])
        if kind is Kind.CATEGORY:
            converted[column] = values.to_codes(series, name, schema.categories[column])
            continue
        series = values.without_categories(series)
        found = values.find_kind(series, name)
        if found is kind or (found in _NUMERIC and kind in _NUMERIC):
            converted[column] = values.to_numbers(series, kind)
        elif series.isna().all():
            converted[column] = np.full(len(series), np.nan)
        else:
            example = series.dropna().tolist()[0]
            raise ValueError(f"Column {name!r} held a {kind} in each training row, but now holds {example!r}.")
    layouts = source.layouts()
    return _assemble(schema, source, layouts[positions] if isinstance(positions, list) else layouts, converted)
