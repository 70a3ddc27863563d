"""Conjunctions of the conditions on a tree's paths: FRINGE, CITRE, CI and CAT."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from fasttree.construction.expressions import Expression, Operator, all_of, any_of
from fasttree.construction.terms import needed
from fasttree.construction.workshop import Path, Trial, Workshop
from fasttree.data.schema import Schema
from fasttree.kernels import native

POSITIONS = ("fringe", "root", "adjacent", "pairs", "all")
MOST_SEARCHED_CONDITIONS = 14  # of a path, counted from its leaf
MOST_RULE_CONDITIONS = 32


def _pick(conditions: list[Expression], positions: str) -> list[Sequence[Expression]]:
    if positions == "adjacent":
        return list(pairwise(conditions))
    if positions == "pairs":
        return list(combinations(conditions[-MOST_SEARCHED_CONDITIONS:], 2))
    return [{"fringe": conditions[-2:], "root": conditions[:2], "all": conditions}[positions]]


def fringe(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    return (all_of(path.conditions[-2:]) for path in shop.paths(trial) if shop.is_positive(path.label))


def dual_fringe(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    """What a row must meet to stay out of a negative leaf."""
    has_two_classes = np.count_nonzero(shop.totals) == 2
    paths = [path for path in shop.paths(trial) if not (has_two_classes and shop.is_positive(path.label))]
    return (any_of(map(shop.pool.opposite, path.conditions[-2:])) for path in paths)


def symmetric_fringe(shop: Workshop, trial: Trial) -> list[Expression]:
    return [*fringe(shop, trial), *dual_fringe(shop, trial)]


def citre(shop: Workshop, trial: Trial) -> list[Expression]:
    paths = [path for path in shop.paths(trial) if shop.is_positive(path.label)]
    found = [all_of(part) for path in paths for part in _pick(path.conditions, shop.settings.positions)]
    found = list(filter(shop.settings.allows, found))
    if shop.settings.generalizes:
        found += generalize([*trial.features, *found], shop.rows.table.schema)
    return found


def generalize(features: list[Expression], schema: Schema) -> Iterator[Expression]:
    """Where conjunctions differ in just one category, put a variable in its place.

    Columns that share the variable must be equal. A column that has it alone may take any of the values seen.
    """
    patterns: dict[tuple[frozenset[Expression], tuple[int, ...]], dict[Any, Expression]] = defaultdict(dict)
    for feature in filter(lambda each: each.is_conjunction, features):
        by_label = defaultdict(list)
        for operand in feature.operands:
            if (test := operand.condition) and test.codes and len(test.codes) == 1 and not test.with_missing:
                by_label[schema.categories[test.column].labels[test.codes[0] - 1]].append(operand)
        for label, operands in by_label.items():
            columns = tuple(operand.columns[0] for operand in operands)
            patterns[frozenset(feature.operands) - set(operands), columns][label] = operands[0]
    for (others, columns), seen in patterns.items():
        if len(seen) > 1:
            equalities = [Expression(Operator.EQUAL, columns=pair) for pair in pairwise(columns)]
            yield all_of([*others, *(equalities or [any_of(seen.values())])])


def simplified(shop: Workshop, path: Path) -> list[Expression]:
    """The path as a rule, without the conditions that do not help to tell its class from the others."""
    conditions, members = path.conditions[-MOST_RULE_CONDITIONS:], shop.rows.of_class(path.label)
    sides = np.stack([members, shop.rows.valid & ~members])
    return [conditions[index] for index in needed(shop.rows, shop.evaluator.masks(conditions), sides, shop.price)]


def _rules_of_the_briefer_classes(rules: Iterable[tuple[int, list[Expression]]]) -> list[list[Expression]]:
    """From labels and rules. As in C4.5rules, one class is left to the default: here, the one with the most to say."""
    by_class: dict[int, dict[frozenset[Expression], list[Expression]]] = defaultdict(dict)
    for label, rule in rules:
        by_class[label].setdefault(frozenset(rule), rule)
    ranked = sorted(by_class, key=lambda label: (sum(map(len, by_class[label])), -label))
    return [rule for label in ranked[: max(len(ranked) - 1, 1)] for rule in by_class[label].values() if len(rule) > 1]


def ci(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    rules = _rules_of_the_briefer_classes((path.label, simplified(shop, path)) for path in shop.paths(trial))
    return (all_of(part) for rule in rules for part in _pick(rule, shop.settings.positions))


def best_subset(shop: Workshop, path: Path, price: float) -> list[Expression]:
    """The path's last condition, with those others that gain the most on its class, less a price for each."""
    rows, conditions = shop.rows, path.conditions[::-1][:MOST_SEARCHED_CONDITIONS]
    first, stop = rows.bounds[path.label : path.label + 2]
    most_size = min(shop.settings.max_size, len(conditions))
    masks = shop.evaluator.masks(conditions)
    return [
        conditions[i]
        for i in native.SubsetSearch(masks, rows.valid, rows.weights, first, stop, most_size, price).find()
    ]


def cat(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    subsets = ((path.label, best_subset(shop, path, shop.price)) for path in shop.paths(trial))
    return map(all_of, _rules_of_the_briefer_classes(subsets))
