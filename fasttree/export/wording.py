"""Conditions and tests in words."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from fasttree.data.schema import Categories, Kind, Schema
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, accepted_codes
from fasttree.model.node_tests import Condition


def one_line(text: str) -> str:
    """The text itself, or in quotes if it is empty or has spaces at its ends or unprintable characters."""
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def describe_label(label: Hashable) -> str:
    text = str(label)
    return repr(text) if any(mark in text for mark in ",{}") else one_line(text)


def describe_threshold(threshold: float, kind: Kind) -> str:
    if kind is Kind.DURATION:
        return str(pd.Timedelta(np.timedelta64(int(threshold), "us")))
    if kind in (Kind.DATE, Kind.ZONED_DATE):
        # A bare date would suggest the whole day, but midnight is meant; that is also how pandas and SQL read one.
        text = str(np.datetime_as_string(np.datetime64(int(threshold), "us"), unit="auto")).replace("T", " ")
        return f"{text} UTC" if kind is Kind.ZONED_DATE else text
    return repr(threshold + 0.0).removesuffix(".0")


def _describe_categories(name: str, condition: Condition, categories: Categories) -> str:
    accepted = accepted_codes(condition, categories)
    inside: list[Hashable] = []
    outside: list[Hashable] = []
    for code, label in enumerate(categories.labels, 1):
        (inside if code in accepted else outside).append(label)
    missing = "rare or missing" if categories.has_rare else "missing"
    if not inside:
        return f"{name} is {missing}" if condition.with_missing else "never"
    if not outside:
        return "always" if condition.with_missing else f"{name} is not {missing}"
    if condition.with_missing and len(outside) < len(inside):
        return f"{name} not in {{{', '.join(map(describe_label, outside))}}} or missing"
    return f"{name} in {{{', '.join(map(describe_label, inside))}}}" + f" or {missing}" * condition.with_missing


def describe_condition(condition: Condition, schema: Schema) -> str:
    name, kind = one_line(schema.name(condition.column)), schema.kind(condition.column)
    if kind is Kind.CATEGORY:
        return _describe_categories(name, condition, schema.categories[condition.column])
    if condition.threshold == math.inf:
        if condition.negated:
            return f"{name} is missing" if condition.with_missing else "never"
        return "always" if condition.with_missing else f"{name} is not missing"
    if kind is Kind.BOOLEAN:
        text = f"{name} is {'true' if condition.negated else 'false'}"
    else:
        text = f"{name} {'>' if condition.negated else '<='} {describe_threshold(condition.threshold, kind)}"
    return text + " or missing" * condition.with_missing


def describe_quorum(m: int, n: int) -> str:
    return "any of" if m == 1 else "all of" if m == n else f"at least {m} of"


def describe_test(test: Quorum, schema: Schema) -> list[str]:
    """A lone condition, or a heading and then the conditions, indented."""
    conditions = [describe_condition(condition, schema) for condition in test.conditions]
    if len(conditions) == 1:
        return conditions
    return [f"{describe_quorum(test.m, len(conditions))}:", *(f"  {condition}" for condition in conditions)]


def describe_rows(n_rows: int) -> str:
    return "1 row" if n_rows == 1 else f"{n_rows:,} rows"


def describe_class(label: Hashable) -> str:
    return one_line(str(label))


def describe_leaf(model: FittedModel, node: int) -> str:
    probability = model.tree.probabilities[node, model.tree.predictions[node]]
    return f"{describe_class(model.label(node))}  ({describe_rows(model.tree.n_rows[node])}, {probability:.0%})"
