"""How exported Python spells values, and reads a row as the kernels would hold it."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fasttree.data.schema import Kind, plain_label
from fasttree.export.fitted import FittedModel
from fasttree.export.matching import match_labels

_READ_ROW = """\
x = {{name: row[name] for name in [{names}]}}
for name, value in x.items():
    if value is None or type(value).__name__ == "NAType" or value != value:
        x[name] = float("nan")"""

# Times become microseconds, rounded up, as in fasttree.data.values.
_READ_DATE = """\
if hasattr(value, "astype"):
    whole = value.astype("M8[us]")
    x[name] = float(int(whole.astype("i8")) + bool(whole < value))
else:
    ticks = (value.toordinal() - 719163) * 86400000000
    if hasattr(value, "hour"):
        ticks += ((value.hour * 60 + value.minute) * 60 + value.second) * 1000000 + value.microsecond
        ticks -= round(value.utcoffset().total_seconds() * 1000000) if value.tzinfo else 0
    x[name] = float(ticks + (getattr(value, "nanosecond", 0) > 0))"""
_READ_DURATION = """\
if hasattr(value, "astype"):
    whole = value.astype("m8[us]")
    x[name] = float(int(whole.astype("i8")) + bool(whole < value))
else:
    ticks = (value.days * 86400 + value.seconds) * 1000000 + value.microseconds
    x[name] = float(ticks + (getattr(value, "nanoseconds", 0) > 0))"""
_READERS = {
    Kind.NUMBER: "x[name] = float(value)",
    Kind.BOOLEAN: "x[name] = float(value)",
    Kind.DATE: _READ_DATE,
    Kind.ZONED_DATE: _READ_DATE,
    Kind.DURATION: _READ_DURATION,
    Kind.CATEGORY: "x[name] = str(value)",
}


def _has_literal(value: Any) -> bool:
    value = plain_label(value)
    if isinstance(value, tuple):
        return all(map(_has_literal, value))
    return value is None or isinstance(value, str | bytes | int) or (isinstance(value, float) and not math.isnan(value))


def literal(value: Any) -> str:
    """Through the built-in types' own repr, which a subclass cannot change. Any other value is written as its text."""
    value = plain_label(value)
    if not _has_literal(value):
        return str.__repr__(str(value))
    if isinstance(value, tuple):
        return f"({''.join(f'{literal(item)}, ' for item in value).rstrip()})"
    if isinstance(value, float) and math.isinf(value):
        return "1e999" if value > 0 else "-1e999"
    base: Any = next(base for base in (bool, int, float, str, bytes, type(None)) if isinstance(value, base))
    return base.__repr__(value)


def number(value: float) -> str:
    return repr(value).removesuffix(".0").replace("inf", "1e999")


class Row:
    """The code fills the dict `x`, in which NaN is missing, and if asked, the set `missing`."""

    def __init__(self, model: FittedModel) -> None:
        schema = model.inputs
        self._names: dict[int, str] = {}
        self._keys: dict[int, Sequence[Any]] = {}
        self._names_by_reader: dict[str, list[str]] = {}
        for column in model.tree.used_columns().tolist():
            name = column if schema.names is None else schema.names[column]
            if not _has_literal(name):
                raise ValueError(f"The column name {name!r} cannot be written in Python. Pass feature_names.")
            self._names[column], kind = literal(name), schema.kind(column)
            if kind is Kind.CATEGORY:
                self._keys[column] = schema.categories[column].labels
                if all(map(_has_literal, self._keys[column])):
                    continue
                matching = match_labels(schema, column)
                kind, self._keys[column] = matching.kind, matching.keys
            self._names_by_reader.setdefault(_READERS[kind], []).append(self._names[column])
        if len(set(self._names.values())) < len(self._names):
            raise ValueError("feature_names gives two columns the same name.")

    def value(self, column: int) -> str:
        return f"x[{self._names[column]}]"

    def unless_missing(self, column: int, code: str, fill: float) -> str:
        if column not in self._names:  # a concept
            return code
        return f"{number(fill)} if {self._names[column]} in missing else {code}"

    def labels(self, column: int, codes: Iterable[int]) -> str:
        keys = [literal(self._keys[column][code - 1]) for code in codes]
        return f"{{{', '.join(keys)}}}" if keys else "()"

    def read(self) -> Iterator[str]:
        if self._names:
            yield from _READ_ROW.format(names=", ".join(self._names.values())).split("\n")
        for reader, names in self._names_by_reader.items():
            yield f"    elif name in {{{', '.join(names)}}}:"
            yield from textwrap.indent(reader, " " * 8).split("\n")

    def find_missing(self) -> Iterator[str]:
        yield "missing = {name for name, value in x.items() if value != value}"
        for column, keys in self._keys.items():
            yield f"if {self.value(column)} not in {self.labels(column, range(1, len(keys) + 1))}:"
            yield f"    missing.add({self._names[column]})"
