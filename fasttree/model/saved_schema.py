"""A schema and class labels as JSON."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Categories, Kind, Schema
from fasttree.data.values import MOST_CATEGORIES
from fasttree.model.saved_fields import read_fields, read_typed, read_whole, require
from fasttree.model.saved_values import read_value, write_value

MOST_COLUMNS = 100_000_000

# Spelled out, so that rewording a Kind cannot change the format.
_KINDS = {
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "zoned_date": Kind.ZONED_DATE,
    "duration": Kind.DURATION,
    "category": Kind.CATEGORY,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


def _require_distinct(labels: Any, name: str) -> None:
    try:
        require(len(set(labels)) == len(labels), f"{name} has a repeat")
    except (ArithmeticError, NotImplementedError, TypeError):
        raise ValueError(f"{name} has an item that cannot be a label") from None


def _read_labels(value: Any, name: str) -> tuple[Hashable, ...]:
    labels = tuple(read_value(read_typed(value, name, list), name))
    _require_distinct(labels, name)
    return labels


def write_schema(schema: Schema) -> dict[str, Any]:
    columns = []
    for column, kind in sorted(schema.kinds.items()):
        entry: dict[str, Any] = {"column": column, "kind": _KIND_NAMES[kind]}
        if kind is Kind.CATEGORY:
            categories = schema.categories[column]
            entry["labels"] = write_value(list(categories.labels), f"column {schema.name(column)!r}")
            entry["has_rare"] = categories.has_rare
        columns.append(entry)
    names = None if schema.names is None else write_value(list(schema.names), "the column names")
    return {"n_columns": schema.n_columns, "names": names, "kinds": columns}


def read_schema(value: Any) -> Schema:
    fields = read_fields(value, "schema", ["n_columns", "names", "kinds"])
    n_columns = read_whole(fields["n_columns"], "schema.n_columns", 1, MOST_COLUMNS)
    names = None if fields["names"] is None else _read_labels(fields["names"], "schema.names")
    require(names is None or len(names) == n_columns, "schema.names does not have one name for each column")
    kinds, categories = {}, {}
    for position, entry in enumerate(read_typed(fields["kinds"], "schema.kinds", list)):
        name = f"schema.kinds[{position}]"
        kind = _KINDS.get(read_typed(read_typed(entry, name, dict).get("kind"), f"{name}.kind", str))
        if kind is None:
            raise ValueError(f"{name}.kind must be one of {', '.join(_KINDS)}")
        read_fields(entry, name, ["column", "kind"] + ["labels", "has_rare"] * (kind is Kind.CATEGORY))
        column = read_whole(entry["column"], f"{name}.column", 0, n_columns - 1)
        require(column not in kinds, f"{name} repeats column {column}")
        kinds[column] = kind
        if kind is Kind.CATEGORY:
            labels = _read_labels(entry["labels"], f"{name}.labels")
            require(len(labels) <= MOST_CATEGORIES, f"{name} has more than {MOST_CATEGORIES:,} labels")
            categories[column] = Categories(labels, read_typed(entry["has_rare"], f"{name}.has_rare", bool))
    return Schema(n_columns, names, kinds, categories)


def read_classes(value: Any) -> NDArray[Any]:
    classes = read_value(value, "classes")
    require(isinstance(classes, np.ndarray) and len(classes), "classes must be an array of at least one label")
    _require_distinct(classes.tolist(), "classes")
    return classes
