"""Moving all of a checklist's thresholds together, which trades its specificity for sensitivity.

That fits one number to the few rows that a floor turns on, where a search for the floor fits every condition to them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.growth.candidates import every_threshold
from fasttree.kernels import native
from fasttree.model.node_tests import Condition

Test = tuple[int, list[Condition]]  # m and the conditions

STEPS_A_BIT = 64  # a step loosens each condition by the same amount in the log odds of the rows that meet it
MAX_STEPS = 16 * STEPS_A_BIT


class ThresholdShifter:
    def __init__(self, histograms: NDArray[np.int64], bins: Bins) -> None:
        self._histograms, self._bins = histograms, bins
        self._ladders: dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]] = {}

    def can_shift(self, condition: Condition) -> bool:
        is_threshold = condition.codes is None and np.isfinite(condition.threshold)
        return bool(is_threshold) and len(self._ladder(condition.column)[0]) > 1

    def bracket(
        self, tests: list[Test], is_loose_enough: Callable[[list[Test]], NDArray[np.bool_]]
    ) -> tuple[list[Test], list[Test]]:
        """Each test at the last step that is too tight, and at the next. All are bisected together."""
        tight, loose = np.full(len(tests), -MAX_STEPS), np.full(len(tests), MAX_STEPS)
        while (loose - tight > 1).any():
            middle = (tight + loose) // 2
            is_enough = is_loose_enough(self._shift_all(tests, middle))
            tight, loose = np.where(is_enough, tight, middle), np.where(is_enough, middle, loose)
        return self._shift_all(tests, tight), self._shift_all(tests, loose)

    def _shift_all(self, tests: list[Test], steps: NDArray[np.int64]) -> list[Test]:
        pairs = zip(tests, steps.tolist(), strict=True)
        return [(m, [self._shift(each, step) for each in conditions]) for (m, conditions), step in pairs]

    def _shift(self, condition: Condition, steps: int) -> Condition:
        if not self.can_shift(condition):
            return condition
        thresholds, log_odds = self._ladder(condition.column)
        now = log_odds[thresholds.searchsorted(condition.threshold)]
        wanted = now + (-steps if condition.negated else steps) / STEPS_A_BIT
        return replace(condition, threshold=float(thresholds[abs(log_odds - wanted).argmin()]))

    def _ladder(self, column: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """A column's thresholds, and the log odds of the rows below each."""
        if column not in self._ladders:
            thresholds, below = every_threshold(column, self._histograms, self._bins)
            surprises = native.surprises(np.column_stack([below, 1 - below]))
            self._ladders[column] = thresholds, surprises[:, 1] - surprises[:, 0]
        return self._ladders[column]
