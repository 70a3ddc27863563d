"""A tree as if-then rules."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

from fasttree.data.schema import Schema
from fasttree.export.fitted import FittedModel
from fasttree.export.premises import Premise, Span
from fasttree.export.wording import (
    describe_class,
    describe_condition,
    describe_rows,
    describe_test,
    describe_threshold,
    one_line,
)
from fasttree.model.node_tests import Condition

# A longer premise is given a name, or a deep tree's rules would grow with the square of its size.
MOST_CLAUSES = 24


def _describe_values(column: int, values: Span | frozenset[int], schema: Schema) -> str:
    if isinstance(values, frozenset):
        return describe_condition(Condition(column, 0, tuple(values), False, 0 in values), schema)
    if values.low == -math.inf:
        return describe_condition(Condition(column, values.high, None, False, values.with_missing), schema)
    below = math.nextafter(values.low, -math.inf) if values.low <= values.high else math.inf
    if math.inf in (values.high, below):
        return describe_condition(Condition(column, below, None, True, values.with_missing), schema)
    low, high = (describe_threshold(end, schema.kind(column)) for end in (below, values.high))
    return f"{low} < {one_line(schema.name(column))} <= {high}" + " or missing" * values.with_missing


def _describe_premise(premise: Premise, group: int | None) -> list[str]:
    clauses = [] if group is None else [[f"in group {group}"]]
    clauses += [[_describe_values(column, values, premise.schema)] for column, values in premise.values.items()]
    clauses += [describe_test(test, premise.schema) for test in premise.tests]
    lines: list[str] = []
    for first, *others in clauses:
        lines += [f"  {'and' if lines else 'if':<5}{first}", *(f"       {line}" for line in others)]
    return lines or ["  if   always"]


def _sole_classes(model: FittedModel) -> list[int]:
    """By node, the class that every leaf below it predicts, or -1 if they differ."""
    classes = model.tree.predictions.tolist()
    for node in reversed(range(model.tree.n_nodes)):
        if children := model.children(node):
            yes, no = children
            classes[node] = classes[yes] if classes[yes] == classes[no] else -1
    return classes


def _describe_record(model: FittedModel, node: int, predicted: int) -> str:
    n_rows, weights = model.tree.n_rows[node], model.tree.class_weights[node]
    support = f"support {describe_rows(n_rows)}, {n_rows / max(model.tree.n_rows[0], 1):.1%}"
    return f"{support}; accuracy {weights[predicted] / weights.sum():.1%}" if weights.any() else support


def export_rules(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted tree as if-then rules. Every row meets exactly one, and gets the class that `predict` gives it.

    Bounds on one column are joined, settled conditions are left out, and a subtree of one class is one rule.
    Support is the training rows that meet a rule. Accuracy is the share of their weight that has its class.
    """
    fitted = FittedModel.of(model, "export_rules", feature_names)
    sole_classes, rule_numbers, group_numbers = _sole_classes(fitted), count(1), count(1)
    blocks = []
    pending: list[tuple[int, Premise | None, int | None]] = [(0, Premise(fitted.schema), None)]
    while pending:
        node, premise, group = pending.pop()
        if premise is None:
            continue
        if (predicted := sole_classes[node]) >= 0:
            heading = f"Rule {next(rule_numbers)}  ({_describe_record(fitted, node, predicted)})"
            conclusion = f"  then {describe_class(fitted.classes[predicted])}"
            blocks.append("\n".join([heading, *_describe_premise(premise, group), conclusion]))
            continue
        if len(premise) >= MOST_CLAUSES:
            lines = _describe_premise(premise, group)
            premise, group = Premise(fitted.schema), next(group_numbers)
            blocks.append("\n".join([f"Group {group}", *lines]))
        test, (yes, no) = fitted.test(node), fitted.children(node)
        pending += [(no, premise.given(test.opposite()), group), (yes, premise.given(test), group)]
    return "\n\n".join(blocks)
