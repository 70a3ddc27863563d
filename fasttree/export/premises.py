"""What is known of the rows that reach a node, with nothing said twice."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fasttree.data.schema import Schema
from fasttree.export.logic import Quorum, accepted_codes, opposite
from fasttree.model.node_tests import Condition


@dataclass(frozen=True)
class Span:
    """The floats from low to high, both included, and perhaps the missing value. Like a set, it is false if empty."""

    low: float
    high: float
    with_missing: bool

    def __and__(self, other: Self) -> Self:
        return type(self)(max(self.low, other.low), min(self.high, other.high), self.with_missing & other.with_missing)

    def __bool__(self) -> bool:
        return self.low <= self.high or self.with_missing


def accepted_values(condition: Condition, schema: Schema) -> Any:
    """A Span, or for a category a frozenset of codes."""
    if condition.codes is not None:
        return accepted_codes(condition, schema.categories[condition.column])
    if not condition.negated:
        return Span(-math.inf, condition.threshold, condition.with_missing)
    if condition.threshold == math.inf:
        return Span(math.inf, -math.inf, condition.with_missing)
    return Span(math.nextafter(condition.threshold, math.inf), math.inf, condition.with_missing)


@dataclass(frozen=True)
class Premise:
    """Each column in `values` has one of those values, and each of the `tests` holds."""

    schema: Schema
    values: dict[int, Any] = field(default_factory=dict)
    tests: tuple[Quorum, ...] = ()

    def __len__(self) -> int:
        return len(self.values) + len(self.tests)

    def given(self, test: Quorum) -> Self | None:
        """This premise and a test, or None if they contradict each other."""
        values, tests = dict(self.values), dict(enumerate([*self.tests, test]))
        pending = {len(self.tests)}
        while pending:
            position = max(pending)
            pending.remove(position)
            test = self._open_part(tests.pop(position), values)
            if test.m > len(test.conditions) or (test.most is not None and test.most < 0):
                return None
            if test.is_all:
                for condition in test.conditions:
                    values[condition.column] = self._narrow(condition, values)
                    if not values[condition.column]:
                        return None
                # What is now known may settle part of an earlier test.
                columns = {condition.column for condition in test.conditions}
                pending |= {key for key, other in tests.items() if any(c.column in columns for c in other.conditions)}
            elif test.constant is None:
                tests[position] = test
        return type(self)(self.schema, values, tuple(dict.fromkeys(tests[key] for key in sorted(tests))))

    def _narrow(self, condition: Condition, values: dict[int, Any]) -> Any:
        accepted = accepted_values(condition, self.schema)
        return values[condition.column] & accepted if condition.column in values else accepted

    def _is_sure(self, condition: Condition, values: dict[int, Any]) -> bool:
        if condition.codes is None:
            return not self._narrow(opposite(condition), values)
        # Not by way of the opposite, which for each branch of a fork would list every other label.
        every_code = range(len(self.schema.categories[condition.column].labels) + 1)
        return len(self._narrow(condition, values)) == len(values.get(condition.column, every_code))

    def _open_part(self, test: Quorum, values: dict[int, Any]) -> Quorum:
        """The test without the conditions that `values` settle."""
        n_met, conditions = 0, []
        for condition in test.conditions:
            if self._is_sure(condition, values):
                n_met += 1
            elif self._narrow(condition, values):
                conditions.append(condition)
        most = None if test.most is None or test.most - n_met >= len(conditions) else test.most - n_met
        return Quorum(max(test.m - n_met, 0), tuple(conditions), most)


@dataclass(frozen=True)
class BlendedPremise:
    """A row's share is a product. Each column in `values` gives 1 for those values, 0 for others, and its share if it
    is missing. Each of the `failed` tests gives 1 less the share that passes it.

    No condition is dropped for being settled, since it still takes its share of a missing value.
    """

    schema: Schema
    values: dict[int, tuple[Any, float]] = field(default_factory=dict)
    failed: tuple[Quorum, ...] = ()

    def __len__(self) -> int:
        return len(self.values) + len(self.failed)

    def given(self, test: Quorum) -> Self:
        values = dict(self.values)
        for condition, share in zip(test.conditions, test.shares or (), strict=True):
            accepted = accepted_values(condition, self.schema)
            known, known_share = values.get(condition.column, (accepted, 1.0))
            values[condition.column] = known & accepted, known_share * share
        return replace(self, values=values)

    def given_not(self, test: Quorum) -> Self:
        if len(test.conditions) != 1 or test.shares is None:
            return replace(self, failed=(*self.failed, test))
        condition = replace(test.conditions[0], negated=not test.conditions[0].negated)
        return self.given(Quorum(1, (condition,), shares=(1 - test.shares[0],)))
