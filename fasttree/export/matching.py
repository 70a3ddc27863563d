"""How code that runs elsewhere recognises a column's category labels."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fasttree.data.schema import Kind, Schema
from fasttree.data.values import find_kind, to_numbers


@dataclass(frozen=True)
class Matching:
    """Read a value as this kind, where CATEGORY means as its text, and compare it with each label's key."""

    kind: Kind
    keys: list[Any]


def _kind_of(labels: pd.Series, name: str) -> Kind:
    try:
        return find_kind(labels, name)
    except (TypeError, ValueError):  # labels of mixed types, intervals and the like
        return Kind.CATEGORY


def match_labels(schema: Schema, column: int) -> Matching:
    labels: tuple[Hashable, ...] = schema.categories[column].labels
    series, name = pd.Series(labels, dtype=object), schema.name(column)
    kind = _kind_of(series, name)
    keys = [str(label) for label in labels] if kind is Kind.CATEGORY else to_numbers(series, kind).tolist()
    is_too_fine = any(getattr(label, "nanosecond", 0) or getattr(label, "nanoseconds", 0) for label in labels)
    if is_too_fine or len(set(keys)) < len(keys):
        raise ValueError(f"Column {name!r} has categories that exported code could not tell apart. Make them text.")
    return Matching(kind, keys)
