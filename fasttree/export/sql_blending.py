"""The class of a blended row in SQL: a recursive query walks a table of steps, so its nesting is fixed."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fasttree.export.fitted import FittedModel
from fasttree.export.sql_rows import Row, chain
from fasttree.model.branching import CLASS_TIE, Blending, Fork
from fasttree.model.node_tests import Condition

# Smaller shares are dropped, since PostgreSQL raises an error if a product underflows.
LEAST_SHARE = 1e-100
NO_COLUMN = -1  # its value is always missing

# `failed` is the share that earlier conditions of the same test have turned away. It leaves when the test ends.
_QUERY = """\
(WITH RECURSIVE {tables}{p}walk(step, share, failed, passes, yes_step, no_step, ends_test, {cells}) AS (
    SELECT -1, {one}, {zero}, {one}, {first}, -1, 1, {cells}
    FROM (SELECT
      {amounts}{no_inlining}) AS {p}cells
    WHERE {any_missing}
    UNION ALL
    SELECT {next},
      CASE side WHEN 1 THEN share * passes ELSE failed + share * (1 - passes) END,
      CASE WHEN side = 1 AND ends_test = 0 THEN failed + share * (1 - passes) ELSE 0 END,
      abs({s[is_outside]} - CASE (CASE {s[column]}{whens} END BETWEEN {s[low]} AND {s[high]})
        WHEN {true} THEN 1 WHEN {false} THEN 0 ELSE {s[share]} END),
      {s[yes]},
      {s[no]},
      {s[ends_test]},
      {cells}
    FROM {p}walk CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1) AS {p}sides{join}
    WHERE {match}(step < 0 OR step >= {n_classes}) AND CASE side WHEN 1 THEN share * passes > {least}
      ELSE (ends_test = 1 OR share * passes <= {least}) AND failed + share * (1 - passes) > {least} END)
  SELECT CASE min(step){labels} END
  FROM (SELECT step, sum(share) AS total, max(sum(share)) OVER () AS highest
    FROM {p}walk WHERE step >= 0 AND step < {n_classes} GROUP BY step) AS {p}sums
  WHERE total >= highest - {tie})"""
_NEXT = "CASE side WHEN 1 THEN yes_step ELSE no_step END"


class _Step(NamedTuple):
    """Asks if a column's value is from low to high. A missing one is, for its `share`."""

    column: int
    low: float
    high: float
    share: float
    is_outside: int  # 1 reverses the answer
    yes: int
    no: int
    ends_test: int


def _runs(codes: Sequence[int]) -> Iterator[tuple[int, int]]:
    for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]):
        members = [code for _, code in run]
        yield members[0], members[-1]


def _ranges(condition: Condition) -> list[tuple[float, float, bool]]:
    """A value meets a condition if it is inside each of these, or for those marked, outside."""
    if condition.codes is None:
        return [(-math.inf, condition.threshold, condition.negated)]
    runs: list[tuple[float, float]] = list(_runs([code for code in condition.codes if code]))
    if len(runs) == 1 or condition.negated:
        return [(low, high, condition.negated) for low, high in runs or [(0, 0)]]
    lows, highs = [0, *(high + 1 for _, high in runs)], [*(low - 1 for low, _ in runs), math.inf]
    return [(low, high, True) for low, high in zip(lows, highs, strict=True)]


class _Steps:
    """The model with two ways out of each step. The first steps are the classes, in their order, and end the walk."""

    def __init__(self, model: FittedModel, blending: Blending) -> None:
        self.table = [_Step(NO_COLUMN, 0, 0, 0, 0, -1, -1, 1)] * len(model.classes)
        entries = [0] * model.tree.n_nodes
        leaves: dict[bytes, int] = {}
        for node in reversed(range(len(entries))):
            if not (children := model.children(node)):
                shares = model.tree.probabilities[node, blending.class_order]
                if (key := shares.tobytes()) not in leaves:
                    leaves[key] = self._halve(NO_COLUMN, [(0, k, shares[k]) for k in np.flatnonzero(shares).tolist()])
                entries[node] = leaves[key]
            elif model.fork(node) == Fork.YES_NO:
                test = model.test(node)
                pairs = list(zip(test.conditions, test.shares or (), strict=True))
                entries[node] = self._all_of(pairs, entries[children[0]], entries[children[1]])
            else:
                ways = [(code, entries[child], blending.node_shares[child]) for code, child in enumerate(children, 1)]
                entries[node] = self._halve(model.test(node).conditions[0].column, ways)
        self.first = entries[0]

    def _add(self, step: _Step) -> int:
        self.table.append(step._replace(share=float(step.share) if step.share > LEAST_SHARE else 0.0))
        return len(self.table) - 1

    def _all_of(self, pairs: list[tuple[Condition, float]], yes: int, no: int) -> int:
        ends_test = 1
        for condition, share in reversed(pairs):
            for low, high, is_outside in _ranges(condition):
                inside = 1 - share if is_outside else share
                yes = self._add(_Step(condition.column, low, high, inside, int(is_outside), yes, no, ends_test))
                share, ends_test = 1.0, 0
        return yes

    def _halve(self, column: int, ways: list[tuple[int, int, float]]) -> int:
        """A choice among ways that each have a code, a step and a share, as a balanced tree of steps."""
        if len(ways) == 1:
            return ways[0][1]
        lower, upper = ways[: len(ways) // 2], ways[len(ways) // 2 :]
        share = sum(way[2] for way in lower) / (sum(way[2] for way in ways) or 1)
        return self._add(
            _Step(column, 0, lower[-1][0], share, 0, self._halve(column, lower), self._halve(column, upper), 1)
        )


def blended_class(model: FittedModel, blending: Blending, row: Row) -> str:
    """NULL for a row with nothing missing: DuckDB runs a subquery for every row, even under a CASE."""
    dialect, steps = row.dialect, _Steps(model, blending)
    columns = sorted({*(step.column for step in steps.table), *model.tree.used_columns().tolist()} - {NO_COLUMN})
    fields = dict(zip(_Step._fields, zip(*steps.table, strict=True), strict=True))
    look_up = dialect.look_up(f"{row.prefix}steps", fields, {"low", "high", "share"}, _NEXT)
    order = enumerate(blending.class_order.tolist())
    return _QUERY.format(
        p=row.prefix,
        tables=look_up.tables,
        join=look_up.join,
        match=look_up.match,
        s=look_up.fields,
        next=_NEXT,
        first=steps.first,
        cells=", ".join(f"{row.prefix}c{column}" for column in columns),
        amounts=",\n      ".join(f"{row.amount(column)} AS {row.prefix}c{column}" for column in columns),
        any_missing=chain(" OR ", [f"{row.prefix}c{column} IS NULL" for column in columns]),
        whens="".join(f" WHEN {column} THEN {row.prefix}c{column}" for column in columns),
        labels="".join(f" WHEN {step} THEN {row.label(model.classes[k])}" for step, k in order),
        n_classes=len(model.classes),
        no_inlining=dialect.no_inlining,
        one=dialect.double(1.0),
        zero=dialect.double(0.0),
        true=dialect.true,
        false=dialect.false,
        least=LEAST_SHARE,
        tie=CLASS_TIE,
    )
