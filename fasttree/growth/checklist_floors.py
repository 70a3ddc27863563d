"""What a rule's sensitivity and specificity on the training rows promise for new rows.

Arrays have the negative class and then the positive.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtr, ndtri

from fasttree.model.risk_table import BOUND_CONFIDENCE, INTERVAL_CONFIDENCE, Rate

ByClass = NDArray[np.float64]

FLOOR_SEARCH_FACTOR = 1.5  # measured on simulated tables
N_ITERATIONS = 3


class Optimism(NamedTuple):
    """How much a search flatters the training rates of the rule that it finds."""

    bits: float  # that it takes to name the rule's conditions
    aims_at_floors: bool

    def standard_errors(self, rate: float, n_rows: float) -> float:
        """Occam's bound is for rules that err independently. But the rules in contention differ on a share of the rows
        that falls as the cube root of their number (Kim and Pollard, 1990), and luck goes by its square root.
        """
        luck = math.sqrt(2 * math.log(2) * self.bits) * n_rows ** (-1 / 6)
        if self.aims_at_floors:
            return luck * FLOOR_SEARCH_FACTOR
        # It was spent on rows in the middle of the class, so less of it reaches the tail that a high rate turns on.
        tail = min(1 - rate, 0.5)
        return luck * math.sqrt(4 * tail * (1 - tail))


def _lower_limit(share: float, n_rows: float, confidence: float, optimism: Optimism) -> float:
    """Clopper and Pearson's, widened by the optimism that a rule would have if its true rate were the limit."""
    if share <= 0:
        return 0.0
    limit = share
    for _ in range(N_ITERATIONS):
        chance = ndtr(-ndtri(confidence) - optimism.standard_errors(limit, n_rows))
        limit = float(betaincinv(share * n_rows, (1 - share) * n_rows + 1, chance))
    return limit


@dataclass(frozen=True)
class Floors:
    shares: ByClass  # 0 where there is no floor
    totals: NDArray[np.int64]  # in units of weight
    effective_rows: ByClass

    @property
    def on_training_rows(self) -> ByClass:
        """The units that a rule must get right to meet the floors on these rows alone."""
        return np.ceil(self.shares * self.totals * (1 - 1e-12))

    def on_new_rows(self, optimism: Optimism) -> ByClass:
        """The units that a rule must get right for its bounds to reach the floors. With too few rows, that is all."""

        def least_right(side: int) -> int:
            units = range(self.totals[side])
            return bisect_left(units, self.shares[side], key=lambda right: self._bound(side, right, optimism))

        return np.array([least_right(side) if self.shares[side] else 0 for side in range(2)], np.float64)

    def surpluses(self, right: ByClass, targets: ByClass) -> ByClass:
        """How far a rule is past each target, in `leeways`, or 0 where there is no floor."""
        return (right - targets) / self.leeways(targets) * (self.shares > 0)

    def leeways(self, targets: ByClass) -> ByClass:
        """What targets ask beyond the floors. If both cannot be met, each should give up the same share of this.

        With the half, a rule that meets both floors on the training rows comes before any that does not.
        """
        return (targets - self.on_training_rows).clip(0) + 0.5

    def margin(self, right: ByClass, optimism: Optimism) -> float:
        """How far the bounds are above the floors, where that is least. It is negative if one falls short."""
        gaps = [self._bound(side, right[side], optimism) - self.shares[side] for side in range(2) if self.shares[side]]
        return float(min(gaps, default=0))

    def rate(self, side: int, right: float, optimism: Optimism) -> Rate:
        share, floor = float(right / max(self.totals[side], 1)), float(self.shares[side])
        if not optimism.bits:  # it has no conditions, so it gives every new row the same answer too
            return Rate(share, share, share, share, floor)
        n_rows, one_sided = self.effective_rows[side], (1 + INTERVAL_CONFIDENCE) / 2
        low = _lower_limit(share, n_rows, one_sided, optimism)
        high = 1 - _lower_limit(1 - share, n_rows, one_sided, Optimism(0, False))
        return Rate(share, low, high, self._bound(side, right, optimism), floor)

    def _bound(self, side: int, right: float, optimism: Optimism) -> float:
        return _lower_limit(right / self.totals[side], self.effective_rows[side], BOUND_CONFIDENCE, optimism)
