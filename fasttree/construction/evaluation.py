"""The values of expressions on a table's rows."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.construction.bit_rows import BitRows, Mask, to_flags, to_mask
from fasttree.construction.expressions import Expression, Operator
from fasttree.data.schema import Categories

# A missing value in any column makes a number missing, and a comparison false.
COMBINATIONS: dict[Operator, Any] = {
    Operator.EQUAL: np.equal,
    Operator.GREATER: np.greater,
    Operator.SUM: np.add,
    Operator.DIFFERENCE: np.subtract,
    Operator.PRODUCT: np.multiply,
    Operator.MAXIMUM: np.maximum,
    Operator.MINIMUM: np.minimum,
    Operator.MEAN: np.add,
}


def meet_at_least(m: int, masks: Iterable[Mask], valid: Mask) -> Mask:
    masks = list(masks)
    if not 0 < m <= len(masks):
        return valid if m <= 0 else np.zeros_like(valid)
    if m in (1, len(masks)):
        return reduce(np.bitwise_or if m == 1 else np.bitwise_and, masks)
    reaching = np.zeros((m + 1, len(valid)), np.uint64)
    reaching[0] = valid
    for mask in masks:
        reaching[1:] |= reaching[:-1] & mask
    return reaching[m]


def number_labels(codes: NDArray[Any], categories: Categories, numbers: dict[Any, int]) -> NDArray[np.float64]:
    """Codes as numbers that are equal just where the labels are, across the columns that share `numbers`."""
    by_code = [np.nan, *(numbers.setdefault(label, len(numbers)) for label in categories.labels)]
    return np.array(by_code)[codes.astype(np.intp)]


class Evaluator:
    """Remembers each mask that it has made."""

    def __init__(self, rows: BitRows) -> None:
        self.rows = rows
        self._masks: dict[Expression, Mask] = {}

    def prepare(self, expressions: Iterable[Expression]) -> None:
        """Pack the expressions' conditions in one pass over the table."""
        parts = {part for whole in expressions for part in whole.parts() if part.condition and part not in self._masks}
        if wanted := sorted(parts, key=lambda part: part.order):
            masks = self.rows.pack([part.condition for part in wanted if part.condition])
            self._masks.update(zip(wanted, masks, strict=True))

    def forget_all_but(self, expressions: Iterable[Expression]) -> None:
        kept = set(expressions)
        self._masks = {key: mask for key, mask in self._masks.items() if key in kept or key.columns}

    def mask(self, expression: Expression) -> Mask:
        if expression not in self._masks:
            self._masks[expression] = self._make_mask(expression)
        return self._masks[expression]

    def masks(self, expressions: Iterable[Expression]) -> Mask:
        return np.array([self.mask(each) for each in expressions], np.uint64).reshape(-1, len(self.rows.valid))

    def values(self, expression: Expression) -> NDArray[Any]:
        """By place: Booleans, a count or floats."""
        if expression.is_boolean:
            return to_flags(self.mask(expression)).view(bool)
        if expression.operator is not Operator.COUNT:
            return self._combine(expression)
        counts = np.zeros(len(self.rows.rows), np.min_scalar_type(len(expression.operands)))
        for operand in expression.operands:
            counts += to_flags(self.mask(operand))
        return counts

    def _make_mask(self, expression: Expression) -> Mask:
        if expression.condition:
            return self.rows.pack([expression.condition])[0]
        if expression.operator is Operator.NOT:
            return self.rows.valid & ~self.mask(expression.operands[0])
        if expression.operator is Operator.AT_LEAST:
            return meet_at_least(expression.m, map(self.mask, expression.operands), self.rows.valid)
        return self.rows.valid & to_mask(self._combine(expression))

    def _combine(self, expression: Expression) -> NDArray[Any]:
        categories, numbers = self.rows.table.schema.categories, dict[Any, int]()

        def read(column: int) -> NDArray[np.float64]:
            values = self.rows.read(column)
            return number_labels(values, categories[column], numbers) if column in categories else values

        with np.errstate(all="ignore"):
            values = reduce(COMBINATIONS[expression.operator], map(read, expression.columns))
        return values / len(expression.columns) if expression.operator is Operator.MEAN else values
