"""A tree as one SQL expression."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from fasttree.data.schema import Kind
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, listed_codes
from fasttree.export.matching import match_labels
from fasttree.export.sql_dialects import DIALECTS, EXACT_INTEGERS, Dialect
from fasttree.export.wording import describe_threshold
from fasttree.model.node_tests import Condition

# Before version 3.46, SQLite's parser holds 100 symbols, and each nested CASE takes six.
MOST_NESTED_CASES = 8


def _last_tick(threshold: float) -> int:
    """The greatest whole number that is at most the threshold once it is rounded to a float, as `predict` does."""
    middle = (int(threshold) + int(math.nextafter(threshold, math.inf))) // 2
    return int(threshold) if abs(threshold) < EXACT_INTEGERS else middle - (float(middle) > threshold)


def _are_long_integers(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int) for label in labels) and EXACT_INTEGERS <= max(map(abs, labels)) < 2**64


class _Writer:
    def __init__(self, model: FittedModel, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self._values: dict[int, str] = {}
        self._labels: dict[int, list[str]] = {}
        self.lines: list[str] = []
        schema = model.schema
        uses = Counter(dialect.identity(str(name)) for name in schema.names or ())
        for column in model.tree.used_columns().tolist():
            name = schema.name(column)
            if uses[dialect.identity(name)] > 1:
                raise ValueError(f"This dialect cannot tell column {name!r} from another. Pass feature_names.")
            if schema.kind(column) is Kind.CATEGORY:
                self._values[column], self._labels[column] = self._match(column, dialect.name(name))
            else:
                self._values[column] = dialect.value(dialect.name(name), schema.kind(column))

    def _match(self, column: int, name: str) -> tuple[str, list[str]]:
        """A category column's value, and a literal for each label."""
        labels = self._model.schema.categories[column].labels
        if _are_long_integers(labels) or all(isinstance(label, bytes) for label in labels):
            return name, [self._label(label) for label in labels]
        matching = match_labels(self._model.schema, column)
        return self._dialect.value(name, matching.kind), [self._literal(key, matching.kind) for key in matching.keys]

    def _literal(self, value: Any, kind: Kind) -> str:
        if kind is Kind.CATEGORY:
            return self._dialect.text(value)
        if kind in (Kind.NUMBER, Kind.BOOLEAN):
            return self._dialect.number(value)
        literal = str(int(value)) if kind is Kind.DURATION else self._dialect.date(int(value), kind is Kind.ZONED_DATE)
        if literal.lstrip("-").isdigit():
            return f"{literal} /* microseconds: {describe_threshold(value, kind)} */"
        return literal

    def _label(self, label: Hashable) -> str:
        if isinstance(label, bool):
            return self._dialect.true if label else self._dialect.false
        if isinstance(label, int):
            return str(int(label))
        return self._dialect.blob(label) if isinstance(label, bytes) else self._dialect.text(str(label))

    def _condition(self, condition: Condition) -> str:
        """NULL stands for false here, which is safe because a condition is never put under NOT."""
        schema, dialect, column = self._model.schema, self._dialect, condition.column
        value, kind = self._values[column], schema.kind(column)
        if kind is Kind.CATEGORY:
            labels = [self._labels[column][code - 1] for code in listed_codes(condition, schema.categories[column])]
            if not labels:
                return dialect.true if condition.with_missing else dialect.false
            comparison = f"{value} {'NOT IN' if condition.with_missing else 'IN'} ({', '.join(labels)})"
        elif condition.threshold == math.inf:
            if condition.negated:
                return f"{value} IS NULL" if condition.with_missing else dialect.false
            return dialect.true if condition.with_missing else f"{value} IS NOT NULL"
        else:
            bound = condition.threshold if kind in (Kind.NUMBER, Kind.BOOLEAN) else _last_tick(condition.threshold)
            comparison = f"{value} {'>' if condition.negated else '<='} {self._literal(bound, kind)}"
        return f"COALESCE({comparison}, {dialect.true})" if condition.with_missing else comparison

    def _test(self, test: Quorum, margin: str) -> str:
        conditions = [self._condition(condition) for condition in test.conditions]
        if test.m == len(conditions):
            return f"\n{margin}  AND ".join(conditions)
        if test.m == 1:
            return "(" + f"\n{margin}  OR ".join(conditions) + ")"
        return f"\n{margin}  + ".join(f"CASE WHEN {sql} THEN 1 ELSE 0 END" for sql in conditions) + f" >= {test.m}"

    def _write_whens(self, node: int, guards: list[str], nesting: int) -> str:
        """Write a subtree's WHEN clauses, each under the guards, and return its class for the rows that remain."""
        margin = "  " * (2 * nesting - 1)
        cases, last = self._model.cases(node)
        for test, child in cases:
            tests = [*guards, self._test(test, margin)]
            when = f"{margin}WHEN " + f"\n{margin}  AND ".join(tests) + " THEN"
            if self._model.children(child) and nesting < MOST_NESTED_CASES:
                self.lines.append(when)
                self.write_case(child, nesting + 1)
            else:
                label = self._write_whens(child, tests, nesting)
                self.lines.append(f"{when} {label}")
        return self._label(self._model.label(last))

    def write_case(self, node: int, nesting: int) -> None:
        if not self._model.children(node):
            self.lines.append(self._label(self._model.label(node)))
            return
        margin = "    " * (nesting - 1)
        self.lines.append(f"{margin}CASE")
        label = self._write_whens(node, [], nesting)
        self.lines += [f"{margin}  ELSE {label}", f"{margin}END"]


def export_sql(model: Any, dialect: str = "sqlite", *, feature_names: Sequence[str] | None = None) -> str:
    """One expression, to stand after SELECT, that gives each row the class that `predict` does.

    `dialect` is "sqlite", "duckdb" or "postgresql". `feature_names` gives the table's own column names.
    """
    fitted = FittedModel.of(model, "export_sql", feature_names)
    if not (isinstance(dialect, str) and dialect in DIALECTS):
        raise ValueError(f"dialect must be one of {', '.join(map(repr, DIALECTS))}, not {dialect!r}.")
    writer = _Writer(fitted, DIALECTS[dialect])
    writer.write_case(0, 1)
    return "\n".join(writer.lines)
