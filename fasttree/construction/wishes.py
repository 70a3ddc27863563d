"""A rule base on the training rows: where it is right, and where each of its groups would do better to differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from fasttree.construction.bit_rows import Mask
from fasttree.construction.evaluation import Evaluator, meet_at_least
from fasttree.construction.expressions import Expression
from fasttree.construction.rule_base import Group, Part, Reference, RuleBase
from fasttree.model.node_tests import Condition


@dataclass(frozen=True)
class Wish:
    """The rows whose class would be put right, and those that would go wrong, if a group's answer changed there."""

    fixable: Mask
    breakable: Mask

    def within(self, rows: Mask) -> Self:
        return type(self)(self.fixable & rows, self.breakable & rows)


class Outcome:
    def __init__(self, base: RuleBase, evaluator: Evaluator) -> None:
        self._base, self._evaluator, self._valid = base, evaluator, evaluator.rows.valid
        self._members = {label: evaluator.rows.of_class(label) for label in range(evaluator.rows.n_classes)}
        self._masks: dict[Group, Mask] = {}
        self._changed: dict[str, Mask] = {}  # concepts whose answers are supposed to be other than they are
        for concept in base.concepts.values():
            self.mask(concept)
        self.reaching = [self._valid]  # by rule, and then for the default: the rows that no earlier rule has decided
        for rule in base.rules:
            self.reaching.append(self.reaching[-1] & ~self.mask(rule.body))
        self._right_from = self._find_right()
        self.right = self._right_from[0]

    @cached_property
    def called(self) -> Mask:
        """By class: the rows that the rules give it."""
        called = np.zeros((len(self._members), len(self._valid)), np.uint64)
        for rule, (reached, passed) in zip(self._base.rules, pairwise(self.reaching), strict=True):
            called[rule.label] |= reached & ~passed
        called[self._base.default or 0] |= self.reaching[-1]
        return called

    def mask(self, part: Part) -> Mask:
        if isinstance(part, Condition):
            return self._evaluator.mask(Expression.of(part))
        if isinstance(part, Reference):
            mask = self._changed.get(part.name, self._masks[self._base.concepts[part.name]])
            return mask if part.is_true else self._valid & ~mask
        if self._changed and any(reference.name in self._changed for reference in part.references()):
            return meet_at_least(part.m, map(self.mask, part.parts), self._valid)
        if part not in self._masks:
            self._masks[part] = meet_at_least(part.m, map(self.mask, part.parts), self._valid)
        return self._masks[part]

    def _find_right(self) -> list[Mask]:
        """By rule: the rows that would get their class if the list began there."""
        right = [self._members[self._base.default or 0]]
        for rule in reversed(self._base.rules):
            holds = self.mask(rule.body)
            right.append(holds & self._members[rule.label] | ~holds & right[-1])
        return right[::-1]

    def _wish(self, matters: Mask) -> Wish:
        return Wish(matters & ~self.right, matters & self.right)

    def of_rule(self, index: int) -> Wish:
        return self._wish(
            self.reaching[index] & (self._members[self._base.rules[index].label] ^ self._right_from[index + 1])
        )

    def of_concept(self, name: str) -> Wish:
        self._changed = {name: self._valid & ~self._masks[self._base.concepts[name]]}
        for other, concept in self._base.concepts.items():
            if other != name and (mask := self.mask(concept)) is not self._masks[concept]:
                self._changed[other] = mask
        right, self._changed = self._find_right()[0], {}
        return self._wish(right ^ self.right)

    def reach_counts(self, group: Group) -> Mask:
        """For each count from 0 to two more than it has parts: the rows that meet at least that many."""
        reaching = np.zeros((len(group.parts) + 3, len(self._valid)), np.uint64)
        reaching[0] = self._valid
        for count, part in enumerate(group.parts, 1):
            reaching[1 : count + 1] |= reaching[:count] & self.mask(part)
        return reaching

    def others_reach(self, group: Group, reaching: Mask) -> Iterator[tuple[Mask, Mask]]:
        """For each part: the rows where the other parts reach m - 1, and those where they reach m."""
        for part in group.parts:
            fails = ~self.mask(part)
            yield reaching[group.m] | reaching[group.m - 1] & fails, reaching[group.m + 1] | reaching[group.m] & fails
