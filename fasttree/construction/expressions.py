"""Features as expressions over a table's columns."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

from fasttree.model.node_tests import Condition


class Operator(StrEnum):
    CONDITION = "condition"
    # Of Boolean operands.
    NOT = "not"
    AT_LEAST = "at least"
    COUNT = "count"
    # Of columns.
    EQUAL = "="
    GREATER = ">"
    SUM = "+"
    DIFFERENCE = "-"
    PRODUCT = "*"
    MAXIMUM = "max"
    MINIMUM = "min"
    MEAN = "mean"


_BOOLEAN = (Operator.CONDITION, Operator.NOT, Operator.AT_LEAST, Operator.EQUAL, Operator.GREATER)


@dataclass(frozen=True)
class Expression:
    """ "And" and "or" are AT_LEAST, with m the number of operands or 1. A Boolean expression is never missing."""

    operator: Operator
    operands: tuple["Expression", ...] = ()
    m: int = 0
    columns: tuple[int, ...] = ()
    condition: Condition | None = None

    @classmethod
    def of(cls, condition: Condition) -> Self:
        if condition.codes is not None:
            condition = replace(condition, threshold=0.0)
        return cls(Operator.CONDITION, columns=(condition.column,), condition=condition)

    @property
    def is_boolean(self) -> bool:
        return self.operator in _BOOLEAN

    @property
    def is_conjunction(self) -> bool:
        return self.operator is Operator.AT_LEAST and self.m == len(self.operands)

    @property
    def is_disjunction(self) -> bool:
        return self.operator is Operator.AT_LEAST and self.m == 1

    @cached_property
    def size(self) -> int:
        """The primitive conditions and columns in it, written out in full."""
        return len(self.columns) + sum(operand.size for operand in self.operands)

    @cached_property
    def order(self) -> tuple[tuple[float, ...], ...]:
        """A key that sorts operands by their columns."""
        own = self.condition or Condition(0, 0.0, None, False, False)
        first = [(*self.columns, own.threshold, own.negated, own.with_missing, *(own.codes or ()))]
        inner = [part for operand in self.operands for part in operand.order]
        return (*(inner or first), (self.m, list(Operator).index(self.operator)))

    def parts(self) -> Iterator["Expression"]:
        """Itself, and every expression inside it."""
        yield self
        for operand in self.operands:
            yield from operand.parts()

    def used_columns(self) -> list[int]:
        return sorted({column for part in self.parts() for column in part.columns})


def _sorted(operands: Iterable[Expression]) -> tuple[Expression, ...]:
    return tuple(sorted(dict.fromkeys(operands), key=lambda operand: operand.order))


def at_least(m: int, operands: Iterable[Expression]) -> Expression:
    operands = _sorted(operands)
    return operands[0] if len(operands) == m == 1 else Expression(Operator.AT_LEAST, operands, m)


def count_of(operands: Iterable[Expression]) -> Expression:
    return Expression(Operator.COUNT, _sorted(operands))


def negation(expression: Expression) -> Expression:
    return expression.operands[0] if expression.operator is Operator.NOT else Expression(Operator.NOT, (expression,))


def _join(first: Condition, second: Condition, needs_both: bool) -> Condition:
    """Two sets of one column's categories, or two bounds on one side of it, as one."""
    with_missing = (min if needs_both else max)(first.with_missing, second.with_missing)
    if first.codes is not None and second.codes is not None:
        combine = set.intersection if needs_both else set.union
        codes = tuple(sorted(combine(set(first.codes), set(second.codes))))
        return replace(first, codes=codes, with_missing=with_missing)
    threshold = (max if first.negated == needs_both else min)(first.threshold, second.threshold)
    return replace(first, threshold=threshold, with_missing=with_missing)


def merged(operands: Iterable[Expression], needs_all: bool) -> list[Expression]:
    """The operands of an "and" or an "or", flattened, with nothing said twice. No category set may be negated."""
    found: dict[object, Expression] = {}
    for outer in operands:
        for operand in outer.operands if (outer.is_conjunction if needs_all else outer.is_disjunction) else [outer]:
            if (condition := operand.condition) is None:
                found[operand] = operand
                continue
            key: object = condition.column, condition.negated
            if key in found:
                condition = _join(found[key].condition or condition, condition, needs_all)
            found[key] = Expression.of(condition)
    # "Is not missing" adds nothing to a lower bound that leaves out the missing values too.
    for key, operand in list(found.items()) if needs_all else []:
        if (bound := operand.condition) and bound.threshold == math.inf and (bound.column, True) in found:
            lower = found[bound.column, True].condition
            if lower and not bound.negated and not lower.with_missing:
                del found[key]
    return list(_sorted(found.values()))


def all_of(operands: Iterable[Expression]) -> Expression:
    operands = merged(operands, True)
    return at_least(len(operands), operands)


def any_of(operands: Iterable[Expression]) -> Expression:
    return at_least(1, merged(operands, False))
