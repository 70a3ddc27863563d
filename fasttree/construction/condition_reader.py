"""Reading one condition on one column, as the project prints it or as a person types it."""

import math
from collections.abc import Hashable
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from fasttree.construction.rule_base import Group, Part, Role
from fasttree.construction.scanner import QUOTED, Names, Scanner, unquoted
from fasttree.data.schema import Kind, Schema, plain_label
from fasttree.data.table import Table
from fasttree.model.node_tests import Condition

CLAUSE_END = r"(?:and|or|then)\b|[,;)\]}#\n]|\[if |\.?[^\S\n]*(?:\n|\Z)"
_ORDER = "<=|>=|=<|=>|≤|≥|<(?!>)|>"
_RELATION = _ORDER + "|==?|!=|<>|≠|is|in|not in|between"
_NUMBER = r"[-+]?(?:inf(?:inity)?|(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)"
_CLOCK = r"\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?)?"
_DATE = rf"\d{{4}}-\d\d?-\d\d?(?:(?:T| ){_CLOCK})?(?: UTC|Z|[-+]\d\d:\d\d)?"
_DURATION = rf"-?\d+(?:\.\d+)?(?: )?(?:day|hour|minute|second)s?(?: \+?{_CLOCK})?"
_VALUES = {Kind.DATE: _DATE, Kind.ZONED_DATE: _DATE, Kind.DURATION: _DURATION}
_MISSING = "(?:rare or )?missing"
_BRACKETS = {"{": r"\}", "(": r"\)", "[": r"\]"}


def _before(pattern: str) -> str:
    """Looks ahead, past any spaces, for a pattern that neither starts nor ends inside a word."""
    return rf"(?=[^\S\n]*(?!(?<=\w)\w)(?:{pattern})(?!(?<=\w)\w))"


class ConditionReader:
    """A category that the rules name is given a code, even if the table has too few of it to get one."""

    def __init__(self, scanner: Scanner, table: Table) -> None:
        self._scanner, self._table, self._schema = scanner, table, table.schema
        self.columns = Names((table.schema.name(column), column) for column in range(table.schema.n_columns))
        self._codes: dict[int, Names[int]] = {}
        self._is_of_bits: dict[int, bool] = {}
        self.added_labels: dict[int, dict[Hashable, int]] = {}  # by column: each with the line that first names it

    def widened_schema(self) -> Schema:
        categories = dict(self._schema.categories)
        for column, added in self.added_labels.items():
            categories[column] = replace(categories[column], labels=(*categories[column].labels, *added))
        return replace(self._schema, categories=categories)

    def read(self, needs_relation: bool) -> Part | None:
        """None, with nothing taken, if no column is named here."""
        scanner = self._scanner
        part = self._read_range() if needs_relation else None
        if part is None:
            column = scanner.take_name(self.columns, _RELATION if needs_relation else CLAUSE_END)
            if column is None:
                return None
            part = self._read_relation(column) if needs_relation else self._truth(column, True)
        return self._with_missing(part) if scanner.take(f"or {_MISSING}{_before(CLAUSE_END)}") else part

    def explain_failure(self) -> None:
        """Name the likeliest cause, where a condition should stand but `read` has found none."""
        scanner = self._scanner
        if scanner.take_name(self.columns, "") is not None:
            scanner.expected("a comparison, such as <=, =, is or in")
        if match := scanner.peek(rf"(?!{CLAUSE_END})([^\n]{{1,200}}?){_before(f'{_RELATION}|{CLAUSE_END}')}"):
            close = get_close_matches(match[1], self.columns.exact, 1)
            hint = f" Is {close[0]!r} meant?" if close else ""
            scanner.fail(f"{match[1]!r} is not a column of the data, nor a concept that the rules define.{hint}")

    def _with_missing(self, part: Part) -> Part:
        if isinstance(part, Group):
            return replace(part, parts=[self._with_missing(inner) for inner in part.parts])
        return replace(part, with_missing=True) if isinstance(part, Condition) else part

    def _read_range(self) -> Part | None:
        """ "1 < x <= 2", or just its first half."""
        scanner = self._scanner
        start = scanner.at
        if scanner.take(f"{_DATE}|{_DURATION}|{_NUMBER}") and (sign := scanner.take(_ORDER)):
            column = scanner.take_name(self.columns, f"{_ORDER}|{CLAUSE_END}")
            if column is not None:
                stop, scanner.at = scanner.at, start
                first = self._bound(column, sign[0].translate(str.maketrans("<>≤≥", "><≥≤")))
                scanner.at = stop
                sign = scanner.take(_ORDER)
                return self._range(2, first, self._bound(column, sign[0])) if sign else first
        scanner.at = start
        return None

    def _range(self, m: int, *parts: Part) -> Part:
        return parts[0] if len(parts) == 1 else Group(m, list(parts), self._scanner.line, Role.RANGE)

    def _read_relation(self, column: int) -> Part:
        scanner, is_category = self._scanner, column in self._schema.categories
        if sign := scanner.take(_ORDER):
            return self._bound(column, sign[0])
        if scanner.take("(?:is )?between"):
            low = self._bound(column, ">=")
            if not scanner.take("and"):
                scanner.expected("'and'")
            return self._range(2, low, self._bound(column, "<="))
        if match := scanner.take(f"is( not)? {_MISSING}{_before(CLAUSE_END)}"):
            is_known = bool(match[1])
            if is_category:
                return Condition(column, 0.0, (), is_known, not is_known)
            return Condition(column, math.inf, None, not is_known, not is_known)
        if match := scanner.take(r"(?:is )?(not )?in[^\S\n]*([{(\[])"):
            is_equal, closing = not match[1], _BRACKETS[match[2]]
        elif match := scanner.take("(is not|!=|<>|≠)|is(?! in )|==?"):
            is_equal, closing = not match[1], None
        else:
            scanner.expected("a set in braces, such as 'in {a, b}'")
        values = [self._read_member(column, f",|{closing}" if closing else CLAUSE_END)]
        while closing and not scanner.take(closing):
            if not scanner.take(","):
                scanner.expected("a comma or the end of the set")
            values.append(self._read_member(column, f",|{closing}"))
        if is_category:
            return Condition(column, 0.0, tuple(sorted({int(value) for value in values})), not is_equal, False)
        tests = [self._equality(column, value, is_equal) for value in values]
        return self._range(1 if is_equal else len(tests), *tests)

    def _read_member(self, column: int, followed_by: str) -> float:
        """A number, or a category's code."""
        scanner = self._scanner
        if column not in self._schema.categories:
            if match := scanner.take("(true|yes)|false|no"):
                self._truth(column, True)
                return float(bool(match[1]))
            return self._read_value(column, in_set=followed_by != CLAUSE_END)
        labels = self._schema.categories[column].labels
        if column not in self._codes:
            self._codes[column] = Names((str(label), code) for code, label in enumerate(labels, 1))
        if (code := scanner.take_name(self._codes[column], followed_by)) is not None:
            return code
        match = scanner.take(rf"(?:{QUOTED}|[^\s,{{}}][^\n,{{}}]*?){_before(followed_by)}")
        if not match:
            scanner.expected(f"a category of {self._schema.name(column)!r}")
        label: Hashable = unquoted(match[0])
        if labels and not isinstance(labels[0], str):
            label = plain_label(pd.to_numeric(label, errors="coerce"))
            if label != label:
                scanner.fail(f"{match[0]!r} is not a category of {self._schema.name(column)!r}, as {labels[0]!r} is.")
            if label in labels:
                return labels.index(label) + 1
        added = self.added_labels.setdefault(column, {})
        added.setdefault(label, scanner.line)
        return len(labels) + list(added).index(label) + 1

    def _read_value(self, column: int, in_set: bool = False) -> float:
        scanner, kind, name = self._scanner, self._schema.kind(column), self._schema.name(column)
        if kind is Kind.CATEGORY:
            scanner.fail(f"{name!r} holds categories, which have no order. Write '{name} in {{a, b}}'.")
        # In a set, a comma parts the numbers and not their thousands.
        match = scanner.take(_VALUES.get(kind, _NUMBER.replace(",", "(?!)") if in_set else _NUMBER))
        if not match:
            scanner.expected(f"a {kind if kind in _VALUES else 'number'} for {name!r}")
        if kind not in _VALUES:
            return float(match[0].replace(",", ""))
        try:
            if kind is Kind.DURATION:
                return float(pd.Timedelta(match[0]).as_unit("us").to_timedelta64().astype(np.int64))
            return float(pd.Timestamp(match[0]).as_unit("us").to_datetime64().astype(np.int64))
        except (ValueError, OverflowError):
            scanner.fail(f"{match[0]!r} is not a real {kind}.")

    def _below(self, column: int, value: float) -> float:
        below = math.nextafter(value, -math.inf)
        return min(value - 1, below) if self._schema.kind(column) in _VALUES else below

    def _bound(self, column: int, sign: str) -> Part:
        value, is_above = self._read_value(column), ">" in sign or sign == "≥"
        if is_above != (sign in "<>"):  # ">=" or "<"
            if value == -math.inf:
                return Condition(column, math.inf, None, not is_above, False)
            value = self._below(column, value)
        if self._schema.kind(column) is Kind.BOOLEAN and not 0 <= value < 1:
            return Condition(column, math.inf, None, is_above == (value >= 1), False)
        return Condition(column, value, None, is_above, False)

    def _holds_bits(self, column: int) -> bool:
        if column not in self._is_of_bits:
            values = self._table.columns.take(np.arange(self._table.columns.n_rows, dtype=np.int32), column, column + 1)
            is_numeric = self._schema.kind(column) in (Kind.NUMBER, Kind.BOOLEAN)
            self._is_of_bits[column] = is_numeric and bool((np.isin(values, [0, 1]) | np.isnan(values)).all())
        return self._is_of_bits[column]

    def _truth(self, column: int, is_true: bool) -> Condition:
        if not self._holds_bits(column):
            self._scanner.fail(
                f"{self._schema.name(column)!r} holds more than true and false. Compare it with a value."
            )
        return Condition(column, 0.0, None, is_true, False)

    def _equality(self, column: int, value: float, is_equal: bool) -> Part:
        if value in (0, 1) and self._holds_bits(column):
            return self._truth(column, (value == 1) == is_equal)
        if self._schema.kind(column) is Kind.BOOLEAN:
            self._scanner.fail(f"{self._schema.name(column)!r} holds true and false, and not {value:g}.")
        low = Condition(column, self._below(column, value), None, is_equal, False)
        return self._range(1 + is_equal, low, Condition(column, value, None, not is_equal, False))
