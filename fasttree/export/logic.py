"""Tests as logic: their opposites, and the values that their conditions accept."""

import math
from dataclasses import dataclass, replace
from typing import Self

from fasttree.data.schema import Categories
from fasttree.model.node_tests import Condition


def opposite(condition: Condition) -> Condition:
    return replace(condition, negated=not condition.negated, with_missing=not condition.with_missing)


@dataclass(frozen=True)
class Quorum:
    """Holds if at least m of the conditions do."""

    m: int
    conditions: tuple[Condition, ...]

    def opposite(self) -> Self:
        return type(self)(len(self.conditions) - self.m + 1, tuple(map(opposite, self.conditions)))


def accepted_codes(condition: Condition, categories: Categories) -> frozenset[int]:
    """The codes that meet a category condition, with 0 for missing."""
    codes = frozenset(condition.codes or ()) - {0}
    if condition.negated:
        codes = frozenset(range(1, len(categories.labels) + 1)) - codes
    return codes | {0} if condition.with_missing else codes


def listed_codes(condition: Condition, categories: Categories) -> list[int]:
    """The codes that fare otherwise than a missing value: those that meet it, or if `with_missing`, that fail it."""
    return sorted(accepted_codes(opposite(condition) if condition.with_missing else condition, categories))


def meets(value: float, condition: Condition) -> bool:
    """Whether a value does, as the kernels hold it: a category is its code."""
    if math.isnan(value) or (condition.codes is not None and value == 0):
        return condition.with_missing
    return (value <= condition.threshold if condition.codes is None else value in condition.codes) != condition.negated
