"""A tree as one Python function."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fasttree.data.schema import Kind, plain_label
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, listed_codes
from fasttree.export.matching import match_labels
from fasttree.export.wording import describe_threshold
from fasttree.model.node_tests import Condition

_HEAD = '''\
def predict(row):
    """The class of one row, whose values are looked up by {lookup}."""'''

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


def _literal(value: Any) -> str:
    """Through the built-in types' own repr, which a subclass cannot change. Any other value is written as its text."""
    value = plain_label(value)
    if not _has_literal(value):
        return str.__repr__(str(value))
    if isinstance(value, tuple):
        return f"({''.join(f'{_literal(item)}, ' for item in value).rstrip()})"
    if isinstance(value, float) and math.isinf(value):
        return "1e999" if value > 0 else "-1e999"
    base: Any = next(base for base in (bool, int, float, str, bytes, type(None)) if isinstance(value, base))
    return base.__repr__(value)


def _number(value: float) -> str:
    return repr(value).removesuffix(".0").replace("inf", "1e999")


class _Writer:
    def __init__(self, model: FittedModel) -> None:
        self._model, schema = model, model.schema
        self._names: dict[int, str] = {}
        self._keys: dict[int, Sequence[Any]] = {}
        self._names_by_reader: dict[str, list[str]] = {}
        for column in model.tree.used_columns().tolist():
            name = column if schema.names is None else schema.names[column]
            if not _has_literal(name):
                raise ValueError(f"The column name {name!r} cannot be written in Python. Pass feature_names.")
            self._names[column], kind = _literal(name), schema.kind(column)
            if kind is Kind.CATEGORY:
                self._keys[column] = schema.categories[column].labels
                if all(map(_has_literal, self._keys[column])):
                    continue
                matching = match_labels(schema, column)
                kind, self._keys[column] = matching.kind, matching.keys
            self._names_by_reader.setdefault(_READERS[kind], []).append(self._names[column])
        if len(set(self._names.values())) < len(self._names):
            raise ValueError("feature_names gives two columns the same name.")

    def read_row(self) -> Iterator[str]:
        if self._names:
            yield textwrap.indent(_READ_ROW, "    ").format(names=", ".join(self._names.values()))
        for reader, names in self._names_by_reader.items():
            yield f"        elif name in {{{', '.join(names)}}}:"
            yield textwrap.indent(reader, " " * 12)

    def _condition(self, condition: Condition) -> tuple[str, str]:
        """The code, and a comment if it needs one."""
        schema, column = self._model.schema, condition.column
        value = f"x[{self._names[column]}]"
        if condition.codes is not None:
            keys = [
                _literal(self._keys[column][code - 1]) for code in listed_codes(condition, schema.categories[column])
            ]
            listed = f"{{{', '.join(keys)}}}" if keys else "()"
            return f"{value} {'not in' if condition.with_missing else 'in'} {listed}", ""
        # NaN fails every comparison, so it passes the opposite one under `not`.
        operator = ">" if condition.negated != condition.with_missing else "<="
        code = f"{'not ' * condition.with_missing}{value} {operator} {_number(condition.threshold)}"
        is_time = schema.kind(column) not in (Kind.NUMBER, Kind.BOOLEAN) and math.isfinite(condition.threshold)
        return code, f"  # {describe_threshold(condition.threshold, schema.kind(column))}" if is_time else ""

    def _if(self, test: Quorum) -> Iterable[str]:
        conditions = [self._condition(condition) for condition in test.conditions]
        if len(conditions) == 1:
            return ["if {}:{}".format(*conditions[0])]
        joint = "or" if test.m == 1 else "and" if test.m == len(conditions) else "+"
        lines = [f"    {f'{joint} ' if i else ''}({code}){comment}" for i, (code, comment) in enumerate(conditions)]
        return ["if (", *lines, f") >= {test.m}:" if joint == "+" else "):"]

    def subtree(self, node: int, margin: str) -> Iterator[str]:
        cases, last = self._model.cases(node)
        for test, child in cases:
            yield from (margin + line for line in self._if(test))
            yield from self.subtree(child, margin + "    ")
        yield f"{margin}return {_literal(self._model.label(last))}"


def export_python(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """The source of a function `predict(row)`, which imports nothing and gives the class that the model does.

    `row` is a dict or anything else indexed by column name, or by position if the model has no names.
    """
    fitted = FittedModel.of(model, "export_python", feature_names)
    writer = _Writer(fitted)
    head = _HEAD.format(lookup="position" if fitted.schema.names is None else "column name")
    return "\n".join([head, *writer.read_row(), *writer.subtree(0, "    "), ""])
