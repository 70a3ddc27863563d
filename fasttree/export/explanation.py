"""One row's way through a tree, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fasttree.data.schema import Kind, Schema
from fasttree.data.sources import open_source
from fasttree.data.table import match_table
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, is_missing, meets
from fasttree.export.outcomes import Outcomes
from fasttree.export.wording import (
    describe_answer,
    describe_class,
    describe_condition,
    describe_label,
    describe_number,
    describe_set,
    describe_share,
    describe_threshold,
    one_line,
)
from fasttree.kernels import native
from fasttree.model.branching import Fork


def _as_table(row: Any) -> Any:
    if isinstance(row, Mapping | pd.Series):
        return pd.DataFrame({name: [value] for name, value in row.items()})
    if isinstance(row, list | tuple):
        return row if row and isinstance(row[0], list | np.ndarray) else [row]
    return row.reshape(1, -1) if getattr(row, "ndim", 2) == 1 else row


def _describe_value(value: float, column: int, schema: Schema) -> str:
    kind = schema.kind(column)
    if kind is Kind.CATEGORY:
        return describe_label(schema.categories[column].labels[int(value) - 1]) if value else "missing or unknown"
    if math.isnan(value):
        return "missing"
    if kind is Kind.BOOLEAN and value in (0, 1):
        return "true" if value else "false"
    return describe_threshold(value, kind)


class _Explainer:
    def __init__(self, model: FittedModel, columns: native.Columns) -> None:
        self._model, self._columns, self._outcomes = model, columns, Outcomes(model)
        self._values: dict[int, float] = {}
        self._lines: list[str] = []

    def _value(self, column: int) -> float:
        if column not in self._values:
            self._values[column] = self._columns.take(np.zeros(1, np.int32), column, column + 1).item()
        return self._values[column]

    def _shown(self, column: int) -> str:
        return _describe_value(self._value(column), column, self._model.schema)

    def _is_missing(self, column: int) -> bool:
        return is_missing(self._value(column), column in self._model.schema.categories)

    def _truths(self, test: Quorum) -> list[float]:
        """1 or 0 for each condition, or its share if it is blended."""
        return [
            test.shares[i] if test.shares and self._is_missing(c.column) else meets(self._value(c.column), c)
            for i, c in enumerate(test.conditions)
        ]

    def _is_blended(self, test: Quorum) -> bool:
        return test.shares is not None and any(self._is_missing(c.column) for c in test.conditions)

    def _share(self, test: Quorum) -> float:
        truths = self._truths(test)
        return test.admits(int(sum(truths))) if test.shares is None else math.prod(truths)

    def _tally(self, test: Quorum) -> str:
        return f"{int(sum(self._truths(test)))} of {len(test.conditions)} held"

    def _check(self, heading: str, test: Quorum) -> None:
        self._lines.append(heading)
        for condition, truth in zip(test.conditions, self._truths(test), strict=True):
            text, mark = describe_condition(condition, self._model.schema), "x" if truth else " "
            shown = self._shown(condition.column)
            if test.shares and self._is_missing(condition.column):
                mark, shown = "?", f"{shown}, so {describe_share(truth)}"
            self._lines.append(f"  [{mark}] {text}  ({shown})")

    def _ask(self, name: str, test: Quorum) -> float:
        """The share that passes."""
        share = self._share(test)
        if self._is_blended(test) and share:
            self._check(f"{name}: yes for {describe_share(share)}, no for {describe_share(1 - share)}", test)
        elif self._is_blended(test):
            self._check(f"{name}: no", test)
        else:
            self._check(f"{name}: {'yes' if share else 'no'}, {self._tally(test)}, {test.m} needed", test)
        return share

    def _branch(self, node: int, name: str) -> list[tuple[int, float]]:
        model, test = self._model, self._model.test(node)
        if model.fork(node) == Fork.YES_NO:
            share = self._ask(name, test)
            return list(zip(model.children(node), (share, 1 - share), strict=True))
        taken = [
            (child, branch, share) for branch, child in model.branches(node, int) if (share := self._share(branch))
        ]
        if model.fork(node) == Fork.BY_COUNT:
            self._check(f"{name}: {describe_answer(taken[0][1], model.schema)}, since {self._tally(test)}", test)
        else:
            column = test.conditions[0].column
            self._lines.append(f"{name}: {one_line(model.schema.name(column))} is {self._shown(column)}")
            if self._is_blended(test):
                for child, branch, share in taken:
                    labels = describe_set(branch.conditions[0].codes or (), model.schema.categories[column])
                    self._lines.append(f"  [?] {labels}  ({describe_share(share)} goes to node {child})")
        return [(child, share) for child, _, share in taken]

    def _add_up(self, node: int, name: str) -> None:
        total = self._model.prediction(node)
        parts = [(total, "the intercept")]
        for coefficient, term in self._model.terms(node):
            value, shown = self._value(term.column), self._shown(term.column)
            if self._is_missing(term.column):
                value, shown = term.fill, f"{shown}, so {describe_number(term.fill)}"
            elif term.codes is not None:
                value = value in term.codes
            total += coefficient * value
            parts.append(
                (coefficient * value, f"{describe_number(coefficient)} * {self._outcomes.term(term)}  ({shown})")
            )
        amounts = ["+" * (not amount < 0) + describe_number(amount) for amount, _ in parts]
        width = max(map(len, amounts))
        self._lines.append(f"{name}: {describe_number(total)}  ({self._outcomes.statistics.of_leaf(node)})")
        self._lines += [f"  {amount:<{width}}  from {text}" for amount, (_, text) in zip(amounts, parts, strict=True)]

    def _conclude(self, node: int, name: str, share: float) -> None:
        if self._model.terms(node):
            self._add_up(node, name)
        else:
            aside = f"  ({self._outcomes.statistics.of_leaf(node)})"
            aside += f" for {describe_share(share)} of the row" * (share != 1)
            self._lines.append(f"{name}: {self._outcomes.conclusion(node, aside)[0]}")

    def _define(self) -> None:
        """Put the concepts that were read first, with those that they build on."""
        later, self._lines, needed = self._lines, [], set(self._values)
        for column, test in reversed(self._model.concepts.items()):
            needed.update(condition.column for condition in test.conditions if column in needed)
        for column, test in self._model.concepts.items():
            if column in needed:
                name = one_line(self._model.schema.name(column))
                self._check(f"concept {name}: {self._shown(column)}, {self._tally(test)}, {test.m} needed", test)
        self._lines += later

    def _name(self, node: int) -> str:
        if not self._model.tree.is_rule_list:
            return f"node {node}"
        # A rule's test has an even number, and its leaf the next. The last rule is only a leaf.
        return f"rule {node // 2 + 1}" + " gives" * (not self._model.children(node))

    def explain(self) -> str:
        model, pending = self._model, [(0, 1.0)]
        mixture, n_leaves = np.zeros_like(model.tree.probabilities[0]), 0
        while pending:
            node, share = pending.pop()
            if model.children(node):
                taken = self._branch(node, self._name(node))
                pending += [(child, share * part) for child, part in reversed(taken) if share * part]
            else:
                self._conclude(node, self._name(node), share)
                mixture, n_leaves = mixture + share * model.tree.probabilities[node], n_leaves + 1
        if model.tree.blending is not None and n_leaves > 1:
            label = model.classes[model.tree.blending.choose_classes(mixture[None])[0]]
            self._lines.append(f"blended: {describe_class(label)}  {self._outcomes.probabilities(mixture)}")
        self._define()
        return "\n".join(self._lines)


def explain(model: Any, row: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """Why a row gets its prediction: at each node on its way, which conditions held, and their count against m.

    An equation shows what each term adds, and a row that is blended shows each leaf that takes a share of it.
    `row` is a dict, a pandas Series, a list of values, or a table with one row.
    `feature_names` changes only the names that are printed.
    """
    fitted = FittedModel.of(model, "explain", feature_names)
    source, concepts = open_source(_as_table(row)), fitted.tree.concepts
    if source.shape[0] != 1:
        raise ValueError(f"explain takes one row, not {source.shape[0]:,}.")
    columns = match_table(source, model.schema_, fitted.tree.used_columns(), type(model).__name__).columns
    return _Explainer(fitted, columns if concepts is None else concepts.add_to(columns)).explain()
