"""Conditions and tests in words."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from fasttree.data.schema import Categories, Kind, Schema
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import Quorum, accepted_codes, listed_codes
from fasttree.model.branching import Fork
from fasttree.model.node_tests import Condition

LARGEST_DENOMINATOR = 1_000
MIN_PERCENT = 1e-8  # one row in ten billion. Only an estimate comes nearer to 0% or 100%
SHARE_DIGITS = 10  # four more than the margin within which blended classes tie


def one_line(text: str) -> str:
    """The text itself, or in quotes if it is empty or has spaces at its ends or unprintable characters."""
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def describe_label(label: Hashable) -> str:
    text = str(label)
    return repr(text) if any(mark in text for mark in ",{}") else one_line(text)


def describe_number(number: float) -> str:
    """In full: the shortest text that reads back as the same float."""
    return repr(number + 0.0).removesuffix(".0")


def describe_roughly(number: float, n_digits: int = 4) -> str:
    return describe_number(float(f"{number:.{n_digits}g}"))


def describe_share(share: float) -> str:
    """A decimal, or a fraction where that is as close and easier to read."""
    if len(text := describe_roughly(share, SHARE_DIGITS)) <= 6:
        return text
    fraction = Fraction(share).limit_denominator(LARGEST_DENOMINATOR)
    return str(fraction) if math.isclose(fraction, share, rel_tol=10**-SHARE_DIGITS) else text


def describe_percent(share: float, min_decimals: int = 0) -> str:
    """Under 10% it has two significant digits, as has what it lacks over 99%. So 0% and 100% are exact."""
    n_decimals = min_decimals
    if 0 < share < 0.1 or 0.99 < share < 1:
        gap = max(100 * min(share, 1 - share), MIN_PERCENT)
        share = gap / 100 if share < 0.1 else 1 - gap / 100
        decimals = np.format_float_positional(gap, 2, fractional=False).partition(".")[2]
        n_decimals = max(min_decimals, len(decimals.rstrip("0")))
    return f"{share:.{n_decimals}%}"


def describe_threshold(threshold: float, kind: Kind) -> str:
    if kind is Kind.DURATION:
        return str(pd.Timedelta(np.timedelta64(math.floor(threshold), "us")))
    if kind in (Kind.DATE, Kind.ZONED_DATE):
        # A bare date would suggest the whole day, but midnight is meant; that is also how pandas and SQL read one.
        text = str(np.datetime_as_string(np.datetime64(math.floor(threshold), "us"), unit="auto")).replace("T", " ")
        return f"{text} UTC" if kind is Kind.ZONED_DATE else text
    return describe_number(threshold)


def describe_bound(threshold: float, kind: Kind) -> tuple[str, bool]:
    """The threshold, or with True the next value above it if that is much shorter: "< 22" for "<= 21.999..."."""
    text = describe_threshold(threshold, kind)
    if not abs(threshold) < (math.inf if kind is Kind.NUMBER else 2**53):
        return text, False
    above = describe_threshold(math.nextafter(threshold, math.inf) if kind is Kind.NUMBER else threshold + 1, kind)
    return (above, True) if len(above) + 4 < len(text) and above != "inf" else (text, False)


def describe_set(codes: Iterable[int], categories: Categories) -> str:
    return f"{{{', '.join(describe_label(categories.labels[code - 1]) for code in sorted(codes))}}}"


def _missing(categories: Categories) -> str:
    return "rare or missing" if categories.has_rare else "missing"


def _describe_categories(name: str, condition: Condition, categories: Categories) -> str:
    inside, missing = accepted_codes(condition, categories) - {0}, _missing(categories)
    n_outside = len(categories.labels) - len(inside)
    if not inside:
        return f"{name} is {missing}" if condition.with_missing else "never"
    if not n_outside:
        return "always" if condition.with_missing else f"{name} is not {missing}"
    if condition.with_missing and n_outside < len(inside):
        return f"{name} not in {describe_set(listed_codes(condition, categories), categories)} or missing"
    return f"{name} in {describe_set(inside, categories)}" + f" or {missing}" * condition.with_missing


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
        bound, is_above = describe_bound(condition.threshold, kind)
        below, above = ("<", ">=") if is_above else ("<=", ">")
        text = f"{name} {above if condition.negated else below} {bound}"
    return text + " or missing" * condition.with_missing


def if_missing(share: float) -> str:
    return f"  [if missing: {describe_share(share)}]"


def describe_blended(condition: Condition, share: float, schema: Schema) -> str:
    text = describe_condition(condition, schema)
    if condition.codes is not None:
        # The share says what an unseen label does, so "not in" needs no more words.
        categories = schema.categories[condition.column]
        if len(categories.labels) / 2 < len(accepted_codes(condition, categories)) < len(categories.labels):
            text = describe_condition(replace(condition, with_missing=True), schema).removesuffix(" or missing")
    return with_share(text, condition.column, share, schema)


def with_share(text: str, column: int, share: float, schema: Schema) -> str:
    """A condition's text in a model that blends. Even one that no value meets must name its column."""
    if text == "never":
        text = f"{one_line(schema.name(column))} is missing"
    return text + if_missing(share)


def describe_conditions(test: Quorum, schema: Schema) -> list[str]:
    if test.shares is None:
        return [describe_condition(condition, schema) for condition in test.conditions]
    return [describe_blended(*pair, schema) for pair in zip(test.conditions, test.shares, strict=True)]


def describe_quorum(m: int, n: int, most: int | None = None) -> str:
    if most is None or most >= n:
        return "any of" if m == 1 else "all of" if m == n else f"at least {m} of"
    if m == most:
        return f"exactly {m} of" if m else "none of"
    return f"{m} to {most} of" if m else f"at most {most} of"


def _listing(heading: str, items: Iterable[str]) -> list[str]:
    return [f"{heading}:", *(f"  {item}" for item in items)]


def describe_test(test: Quorum, schema: Schema) -> list[str]:
    """A lone condition, or a heading and then the conditions, indented."""
    if test.constant is not None:
        return ["always" if test.constant else "never"]
    conditions = describe_conditions(test, schema)
    if len(conditions) == 1 and test.is_all:
        return conditions
    return _listing(describe_quorum(test.m, len(conditions), test.most), conditions)


def describe_failure(test: Quorum, schema: Schema) -> list[str]:
    return _listing("not all of", describe_conditions(test, schema))


def describe_question(model: FittedModel, node: int) -> list[str]:
    """What a node asks of a row, laid out as a test is."""
    fork, test = model.fork(node), model.test(node)
    if fork == Fork.BY_CATEGORY:
        return [f"{one_line(model.schema.name(test.conditions[0].column))} in:"]
    if fork == Fork.BY_COUNT:
        return _listing("count of", describe_conditions(test, model.schema))
    return describe_test(test, model.schema)


def describe_answer(test: Quorum, schema: Schema) -> str:
    """The counts or the categories that take a branch."""
    if test.most is not None:
        if test.m >= test.most:
            return str(test.m)
        return f"{test.m} or more" if test.most == len(test.conditions) else f"{test.m} to {test.most}"
    (condition,) = test.conditions
    categories = schema.categories[condition.column]
    parts = [describe_set(condition.codes, categories)] if condition.codes else []
    text = " or ".join(parts + [_missing(categories)] * condition.with_missing)
    return text if test.shares is None else text + if_missing(test.shares[0])


def describe_answers(model: FittedModel, node: int) -> dict[int, str]:
    """By child."""
    if model.fork(node) == Fork.YES_NO:
        return dict(zip(model.children(node), ("yes", "no"), strict=False))
    return {child: describe_answer(test, model.schema) for test, child in model.branches(node)}


def describe_clauses(clauses: list[list[str]]) -> list[str]:
    """Clauses that must all hold, each laid out as a test is."""
    lines: list[str] = []
    for first, *others in clauses:
        lines += [f"  {'and' if lines else 'if':<5}{first}", *(f"       {line}" for line in others)]
    return lines or ["  if   always"]


def describe_as_premise(test: Quorum, schema: Schema) -> list[str]:
    if test.is_all:
        return describe_clauses([[text] for text in describe_conditions(test, schema)])
    return describe_clauses([describe_test(test, schema)])


def describe_rows(n_rows: int) -> str:
    return "1 row" if n_rows == 1 else f"{n_rows:,} rows"


def describe_class(label: Hashable) -> str:
    return one_line(str(label))
