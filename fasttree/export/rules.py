"""A tree as if-then rules."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from fasttree.data.schema import Schema
from fasttree.export.fitted import FittedModel
from fasttree.export.outcomes import Outcomes
from fasttree.export.premises import BlendedPremise, Premise, Span
from fasttree.export.statistics import ClassStatistics, NumberStatistics
from fasttree.export.wording import (
    describe_as_premise,
    describe_blended,
    describe_bound,
    describe_clauses,
    describe_condition,
    describe_failure,
    describe_test,
    one_line,
    with_share,
)
from fasttree.model.branching import Fork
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
    (low, has_low), (high, lacks_high) = (describe_bound(end, schema.kind(column)) for end in (below, values.high))
    text = f"{low} {'<=' if has_low else '<'} {one_line(schema.name(column))} {'<' if lacks_high else '<='} {high}"
    return text + " or missing" * values.with_missing


def _describe_blended(premise: BlendedPremise) -> list[list[str]]:
    schema, clauses = premise.schema, []
    for column, (values, share) in premise.values.items():
        if isinstance(values, frozenset):
            clauses.append([describe_blended(Condition(column, 0, tuple(values), False, False), share, schema)])
        else:
            clauses.append([with_share(_describe_values(column, values, schema), column, share, schema)])
    return clauses + [describe_failure(test, schema) for test in premise.failed]


def _describe_premise(premise: Premise | BlendedPremise, group: int | None) -> list[str]:
    clauses = [] if group is None else [[f"in group {group}"]]
    if isinstance(premise, BlendedPremise):
        return describe_clauses(clauses + _describe_blended(premise))
    clauses += [[_describe_values(column, values, premise.schema)] for column, values in premise.values.items()]
    return describe_clauses(clauses + [describe_test(test, premise.schema) for test in premise.tests])


def _stand_ins(model: FittedModel) -> list[int]:
    """By node, a leaf that predicts what every leaf below it does, or -1 if there is none."""
    leaves, predictions = list(range(model.tree.n_nodes)), model.tree.predictions.tolist()
    # Leaves of one class are not alike if their probabilities are mixed, or if their rates are what matters.
    may_join = not model.is_numeric and not model.blends and ClassStatistics(model).rare_class is None
    for node in reversed(range(model.tree.n_nodes)):
        if children := model.children(node):
            first, *others = leaves[children.start : children.stop]
            is_alike = first >= 0 and all(leaf >= 0 and predictions[leaf] == predictions[first] for leaf in others)
            leaves[node] = first if may_join and is_alike else -1
    return leaves


class _Writer:
    def __init__(self, model: FittedModel) -> None:
        self._model, self.outcomes, self._numbers = model, Outcomes(model), count(1)

    def _rule(self, premise: list[str], node: int, leaf: int) -> str:
        statistics = self.outcomes.statistics
        is_estimate = isinstance(statistics, NumberStatistics) and statistics.is_estimate(leaf)
        first, *others = self.outcomes.conclusion(leaf, "  (estimate)" * is_estimate)
        heading = f"Rule {next(self._numbers)}  ({statistics.of_rule(node, leaf)})"
        return "\n".join([heading, *premise, f"  then {first}", *(f"       {line}" for line in others)])

    def in_order(self) -> Iterator[str]:
        for test, leaf in self._model.rules():
            yield self._rule(describe_as_premise(test, self._model.schema), leaf, leaf)

    def by_path(self) -> Iterator[str]:
        model, stand_ins, group_numbers = self._model, _stand_ins(self._model), count(1)
        nothing = BlendedPremise(model.schema) if model.blends else Premise(model.schema)
        pending: list[tuple[int, Premise | BlendedPremise | None, int | None]] = [(0, nothing, None)]
        while pending:
            node, premise, group = pending.pop()
            if premise is None:
                continue
            if stand_ins[node] >= 0:
                yield self._rule(_describe_premise(premise, group), node, stand_ins[node])
                continue
            if len(premise) >= MOST_CLAUSES:
                lines = _describe_premise(premise, group)
                premise, group = nothing, next(group_numbers)
                yield "\n".join([f"Group {group}", *lines])
            if isinstance(premise, BlendedPremise) and model.fork(node) == Fork.YES_NO:
                test, (yes, no) = model.test(node), model.children(node)
                pending += [(no, premise.given_not(test), group), (yes, premise.given(test), group)]
            else:
                pending += [(child, premise.given(test), group) for test, child in reversed(model.branches(node))]


def describe_rules(model: FittedModel) -> str:
    writer = _Writer(model)
    return writer.outcomes.frame(list(writer.in_order() if model.tree.is_rule_list else writer.by_path()), True)


def export_rules(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted model as if-then rules, which give each row what `predict` does.

    Every row meets exactly one rule of a tree. Bounds on one column are joined, settled conditions are left out, and
    a subtree of one class is one rule. A rule list keeps its order, and the first rule that a row meets decides.
    Support is the training rows that a rule decides, and accuracy the share of them that has its class. If several
    leaves predict the commoner of two uneven classes, each keeps its rule, with the rate of the rare class.
    """
    return describe_rules(FittedModel.of(model, "export_rules", feature_names))
