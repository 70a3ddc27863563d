"""A model as one SQL expression."""

from collections.abc import Sequence
from typing import Any

from fasttree.export.fitted import FittedModel
from fasttree.export.sql_blending import blended_class
from fasttree.export.sql_dialects import DIALECTS, Dialect
from fasttree.export.sql_equations import Sums
from fasttree.export.sql_rows import Row, chain

# Before version 3.46, SQLite's parser holds 100 symbols, and each nested CASE takes six. Subqueries take some too.
MOST_NESTED_CASES = 8
MOST_NESTED_CASES_WITH_SUBQUERIES = 4


class _Writer:
    def __init__(self, model: FittedModel, dialect: Dialect) -> None:
        self._model, self._row = model, Row(model, dialect)
        self._sums = Sums(model, self._row)
        self._lines: list[str] = []
        is_plain = not (model.concepts or model.term_uses or model.blends)
        self._most_nesting = MOST_NESTED_CASES if is_plain else MOST_NESTED_CASES_WITH_SUBQUERIES

    def _leaf(self, node: int, margin: str) -> str:
        return (
            self._sums.leaf(node, margin) if self._model.is_numeric else self._row.label(self._model.prediction(node))
        )

    def _write_whens(self, node: int, guards: list[str], nesting: int) -> str:
        """Write a subtree's WHEN clauses, each under the guards, and return its result for the rows that remain."""
        margin = "  " * (2 * nesting - 1)
        cases, last = self._model.cases(node)
        for test, child in cases:
            tests = [*guards, self._row.test(test, margin)]
            when = f"{margin}WHEN " + f"\n{margin}  AND ".join(tests) + " THEN"
            if self._model.children(child) and nesting < self._most_nesting:
                self._lines.append(when)
                self._write_case(child, nesting + 1)
            else:
                result = self._write_whens(child, tests, nesting)
                self._lines.append(f"{when} {result}")
        return self._leaf(last, margin)

    def _write_case(self, node: int, nesting: int) -> None:
        margin, start = "    " * (nesting - 1), len(self._lines)
        self._lines.append(f"{margin}CASE")
        result = self._write_whens(node, [], nesting) if self._model.children(node) else self._leaf(node, margin)
        if len(self._lines) == start + 1:
            self._lines[start] = margin + result
        else:
            self._lines += [f"{margin}  ELSE {result}", f"{margin}END"]

    def expression(self) -> str:
        model, row, blending = self._model, self._row, self._model.tree.blending
        if blending is None or not model.blends:
            self._write_case(0, 1)
        else:
            known = [row.is_known(column) for column in model.tree.used_columns().tolist()]
            self._lines += ["CASE", "  WHEN " + chain("\n    AND ", known) + " THEN"]
            self._write_case(0, 2)
            self._lines += [f"  ELSE {blended_class(model, blending, row)}", "END"]
        sql = "\n".join(self._lines)
        return row.with_names(f"({sql})" if model.terms(0) else sql)


def export_sql(model: Any, dialect: str = "sqlite", *, feature_names: Sequence[str] | None = None) -> str:
    """One expression, to stand after SELECT, that gives each row the class or number that `predict` does.

    `dialect` is "sqlite", "duckdb" or "postgresql". `feature_names` gives the table's own column names.
    """
    fitted = FittedModel.of(model, "export_sql", feature_names)
    if not (isinstance(dialect, str) and dialect in DIALECTS):
        raise ValueError(f"dialect must be one of {', '.join(map(repr, DIALECTS))}, not {dialect!r}.")
    return _Writer(fitted, DIALECTS[dialect]).expression()
