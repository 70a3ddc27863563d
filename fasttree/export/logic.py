"""Tests as logic: their opposites, and the values that their conditions accept."""

import math
from dataclasses import dataclass
from typing import Self

from fasttree.data.schema import Categories
from fasttree.model.node_tests import Condition


def opposite(condition: Condition) -> Condition:
    return Condition(
        condition.column, condition.threshold, condition.codes, not condition.negated, not condition.with_missing
    )


@dataclass(frozen=True)
class Quorum:
    """Holds if at least m of the conditions do, and no more than `most`."""

    m: int
    conditions: tuple[Condition, ...]
    most: int | None = None  # set just for a branch of a count
    shares: tuple[float, ...] | None = None  # if the model blends: what each condition counts for if it is missing

    @property
    def is_all(self) -> bool:
        return self.m == len(self.conditions) and (self.most is None or self.most >= self.m)

    @property
    def constant(self) -> bool | None:
        """The answer, if m alone settles it."""
        if self.m > len(self.conditions):
            return False
        return True if self.m <= 0 and self.most is None else None

    def admits(self, count: int) -> bool:
        return self.m <= count and (self.most is None or count <= self.most)

    def opposite(self) -> Self:
        """Of a test with no `most`, for rows that are not blended."""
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


def is_missing(value: float, is_category: bool) -> bool:
    return math.isnan(value) or (is_category and value == 0)


def meets(value: float, condition: Condition) -> bool:
    """Whether a value does, as the kernels hold it: a category is its code."""
    if is_missing(value, condition.codes is not None):
        return condition.with_missing
    return (value <= condition.threshold if condition.codes is None else value in condition.codes) != condition.negated
