"""A numeric target in fixed point, so that its sums are exact in any order."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.targets import Targets

# kernels/moments.pyx needs both limits.
SUM_BITS = 61
MOST_BITS = 48
# Relative weights share the bits of a sum with the target. They get this many in all, or more for each row.
WEIGHT_BITS, WEIGHT_BITS_A_ROW = 32, 13

ByNode = NDArray[np.float64] | float

_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly


@dataclass(frozen=True)
class Ruler:
    """s steps stand for the number (origin + s) * 2**exponent. A target is first held within the limits.

    No row has more than 2**n_bits.
    """

    origin: float
    exponent: int
    n_bits: int
    lowest: float
    highest: float

    @classmethod
    def spanning(cls, lowest: float, highest: float, n_units: int) -> Self:
        n_bits = min(SUM_BITS - n_units.bit_length(), MOST_BITS)
        if lowest == highest:
            exponent = math.frexp(lowest)[1] - 53
            return cls(math.ldexp(lowest, -exponent), exponent, n_bits, lowest, highest)
        size = math.frexp(max(-lowest, highest))[1]
        # The margin allows for rounding at both ends.
        span = (math.ldexp(highest, -size) - math.ldexp(lowest, -size)) * (1 + 2.0 ** (2 - n_bits))
        exponent = size + math.frexp(span)[1] - n_bits
        return cls(float(math.floor(math.ldexp(lowest, -exponent))), exponent, n_bits, lowest, highest)

    def to_steps(self, numbers: NDArray[np.float64]) -> NDArray[np.int64]:
        steps = self._to_fractions(numbers)
        np.rint(steps, out=steps)
        steps -= self.origin
        return steps.astype(np.int64)

    def to_remainders(self, numbers: NDArray[np.float64]) -> NDArray[np.int64]:
        """What `to_steps` rounds away, from half a step under to half a step over, in as many bits again."""
        steps = self._to_fractions(numbers)
        return np.rint((steps - np.rint(steps)) * 2.0**self.n_bits).astype(np.int64) + 2 ** (self.n_bits - 1)

    def _to_fractions(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        held = numbers.clip(self.lowest, self.highest)
        return np.ldexp(held, -self.exponent, out=held)

    def to_lengths(self, steps: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.ldexp(steps, self.exponent)

    def to_numbers(self, steps: NDArray[np.float64], remainders: ByNode, slack: ByNode) -> NDArray[np.float64]:
        """All are given in steps."""
        return round_off(self.to_lengths(self.origin + steps + remainders), self.to_lengths(np.asarray(slack)))


def round_off(numbers: NDArray[np.float64], slack: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each is rounded to the first decimal place that is wider than its slack."""
    places = (1 / _POWERS_OF_TEN[::-1]).searchsorted(np.broadcast_to(slack, numbers.shape))
    scales = _POWERS_OF_TEN[::-1][places.clip(max=len(_POWERS_OF_TEN) - 1)]
    can_round, rounded = (places > 0) & (np.abs(numbers) < 2.0**51 / scales), numbers.copy()
    rounded[can_round] = np.rint(numbers[can_round] * scales[can_round]) / scales[can_round]
    return rounded


def coarser_units(units: NDArray[np.int64], n_units: int, n_rows: int) -> NDArray[np.int64]:
    """Relative weights that leave room for the target. The totals are those of the whole table."""
    shift = max(n_units.bit_length() - max(WEIGHT_BITS, n_rows.bit_length() + WEIGHT_BITS_A_ROW), 1)
    return ((units + (1 << (shift - 1))) >> shift).clip(1)


def with_steps(targets: Targets, limits: tuple[float, float]) -> tuple[Targets, Ruler]:
    assert targets.numbers is not None
    rows, class_scales = targets.rows, targets.class_scales
    if rows.weights is not None and not rows.has_repeats:
        rows = replace(rows, weights=coarser_units(rows.weights, int(rows.totals[0]), len(rows.order)))
        class_scales = class_scales * (targets.rows.totals / rows.totals)
    ruler = Ruler.spanning(*limits, int(rows.totals[0]))
    rows = replace(rows, steps=ruler.to_steps(targets.numbers), n_bits=ruler.n_bits)
    return replace(targets, rows=rows, class_scales=class_scales), ruler
