"""How SQL reads a row: its columns, conditions and tests, and the values that are worked out once and named."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Any

from fasttree.data.schema import Kind
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, listed_codes
from fasttree.export.matching import match_labels
from fasttree.export.sql_dialects import EXACT_INTEGERS, LONGEST_CHAIN, Dialect
from fasttree.export.wording import describe_threshold
from fasttree.model.node_tests import Condition

MOST_NAMED_VALUES = 1_500  # they are the columns of a subquery, and PostgreSQL allows 1,664
MOST_CONCEPT_DEPTH = 100


def _last_tick(threshold: float) -> int:
    """The greatest whole number that is at most the threshold once it is rounded to a float, as `predict` does."""
    if abs(threshold) < EXACT_INTEGERS:
        return math.floor(threshold)
    middle = (int(threshold) + int(math.nextafter(threshold, math.inf))) // 2
    return middle - (float(middle) > threshold)


def _are_long_integers(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int) for label in labels) and EXACT_INTEGERS <= max(map(abs, labels)) < 2**64


def chain(joint: str, parts: list[str]) -> str:
    """Join parts by an operator whose grouping does not matter, within the engines' limits on depth."""
    while len(parts) > LONGEST_CHAIN:
        parts = [f"({joint.join(parts[i : i + LONGEST_CHAIN])})" for i in range(0, len(parts), LONGEST_CHAIN)]
    return joint.join(parts)


def one_or_zero(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


class Row:
    def __init__(self, model: FittedModel, dialect: Dialect) -> None:
        self._model, self.dialect = model, dialect
        self._values: dict[int, str] = {}
        self._labels: dict[int, list[str]] = {}
        self._layers: list[list[str]] = []  # of named values, each of which may use those of earlier layers
        self._n_named = 0
        schema = model.inputs
        names = [str(name).lower() for name in schema.names or ()]
        # Inside a subquery, a name of ours would hide the table's column of that name.
        taken = {name.partition("_")[0] for name in names}
        self.prefix = next(stem for n in count() if (stem := f"ft{n or ''}") not in taken) + "_"
        uses = Counter(dialect.identity(str(name)) for name in schema.names or ())
        for column in model.tree.used_columns().tolist():
            name = schema.name(column)
            if uses[dialect.identity(name)] > 1:
                raise ValueError(f"This dialect cannot tell column {name!r} from another. Pass feature_names.")
            if schema.kind(column) is Kind.CATEGORY:
                self._values[column], self._labels[column] = self._match(column, dialect.name(name))
            else:
                self._values[column] = dialect.value(dialect.name(name), schema.kind(column))
        self._name_concepts()

    def _name_concepts(self) -> None:
        concepts = self._model.concepts
        layers: dict[int, int] = {}
        for column, test in concepts.items():
            layers[column] = 1 + max((layers.get(c.column, -1) for c in test.conditions), default=-1)
            if len(concepts) > MOST_NAMED_VALUES or layers[column] >= MOST_CONCEPT_DEPTH:
                raise ValueError(
                    f"SQL takes at most {MOST_NAMED_VALUES:,} concepts, defined at most {MOST_CONCEPT_DEPTH} deep, "
                    "and this model has more. Use export_python."
                )
            hint = self._model.schema.name(column)
            self._values[column] = self.name(one_or_zero(self.test(test, "    ")), hint, layers[column])

    def name(self, sql: str, hint: str, layer: int = 0) -> str:
        """A name for a value, or when there is no room for more, the value itself."""
        if self._n_named == MOST_NAMED_VALUES:
            return sql
        self._n_named += 1
        name = f"{self.prefix}{self._n_named}_{'_'.join(re.findall('[a-z0-9]+', hint.lower()))[:40]}"
        self._layers += [[]] if layer == len(self._layers) else []
        self._layers[layer].append(f"{sql} AS {name}")
        return name

    def with_names(self, expression: str) -> str:
        """An expression, in a subquery that gives it the named values."""
        if not self._layers:
            return expression
        tables, source = [], ""
        for position, layer in enumerate(self._layers, 1):
            table, values = f"{self.prefix}layer{position}", ",\n    ".join(["*"] * bool(source) + layer)
            tables.append(f"{table} AS (\n  SELECT {values}{source}{self.dialect.no_inlining})")
            source = f"\n  FROM {table}"
        return "(WITH " + ",\n".join(tables) + f"\nSELECT {expression}\n{source.strip()})"

    def _match(self, column: int, name: str) -> tuple[str, list[str]]:
        """A category column's value, and a literal for each label."""
        labels = self._model.schema.categories[column].labels
        if _are_long_integers(labels) or all(isinstance(label, bytes) for label in labels):
            return name, [self.label(label) for label in labels]
        matching = match_labels(self._model.schema, column)
        return self.dialect.value(name, matching.kind), [self._literal(key, matching.kind) for key in matching.keys]

    def _literal(self, value: Any, kind: Kind) -> str:
        if kind is Kind.CATEGORY:
            return self.dialect.text(value)
        if kind in (Kind.NUMBER, Kind.BOOLEAN):
            return self.dialect.number(value)
        literal = str(int(value)) if kind is Kind.DURATION else self.dialect.date(int(value), kind is Kind.ZONED_DATE)
        if literal.lstrip("-").isdigit():
            return f"{literal} /* microseconds: {describe_threshold(value, kind)} */"
        return literal

    def label(self, label: Hashable) -> str:
        if isinstance(label, bool):
            return self.dialect.true if label else self.dialect.false
        if isinstance(label, int):
            return str(int(label))
        return self.dialect.blob(label) if isinstance(label, bytes) else self.dialect.text(str(label))

    def amount(self, column: int) -> str:
        """The float that the kernels hold, which for a category is its code. NULL if it is missing or unseen."""
        schema, value = self._model.schema, self._values[column]
        if column in self._model.concepts:
            return value
        if column not in self._labels:
            return self.dialect.amount(self.dialect.name(schema.name(column)), schema.kind(column))
        whens = "".join(f" WHEN {label} THEN {code}" for code, label in enumerate(self._labels[column], 1))
        return f"CASE {value}{whens} END" if whens else "CAST(NULL AS INTEGER)"

    def among(self, column: int, codes: Iterable[int]) -> str:
        labels = ", ".join(self._labels[column][code - 1] for code in codes)
        return f"{self._values[column]} IN ({labels})" if labels else self.dialect.false

    def is_known(self, column: int) -> str:
        if column in self._labels:
            return self.among(column, range(1, len(self._labels[column]) + 1))
        return f"{self._values[column]} IS NOT NULL"

    def _condition(self, condition: Condition) -> str:
        """NULL stands for false here, which is safe because a condition is never put under NOT."""
        schema, dialect, column = self._model.schema, self.dialect, condition.column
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

    def test(self, test: Quorum, margin: str) -> str:
        if test.constant is not None:
            return self.dialect.true if test.constant else self.dialect.false
        conditions = [self._condition(condition) for condition in test.conditions]
        if test.is_all:
            return chain(f"\n{margin}  AND ", conditions)
        if test.m == 1 and test.most is None:
            return "(" + chain(f"\n{margin}  OR ", conditions) + ")"
        total = chain(f"\n{margin}  + ", [one_or_zero(sql) for sql in conditions])
        if test.most is None or test.most >= len(conditions):
            return f"{total} >= {test.m}"
        return f"{total} = {test.m}" if test.m == test.most else f"{total} BETWEEN {test.m} AND {test.most}"
