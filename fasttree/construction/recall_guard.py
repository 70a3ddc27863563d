"""Keeping the purpose of written rules. By errors alone, the best repair to a screening rule is to delete it."""

import numpy as np
from numpy.typing import NDArray

from fasttree.construction.bit_rows import BitRows, Mask, Weights
from fasttree.construction.wishes import Outcome


class RecallGuard:
    """A class may lose a share of the rows that the written rules got right, or else those that were right by chance.

    A rule that is too general catches some of its class by chance: in its needless part, as many as there are among
    the rows that it does not catch.
    """

    def __init__(self, rows: BitRows, written: Outcome, max_loss: float, evidence: float) -> None:
        self._rows, self._max_loss, self.evidence = rows, max_loss, evidence
        self._totals, self._written = rows.weigh_by_class(rows.valid), rows.weigh_by_class(written.right)
        not_called = self._totals - rows.weigh_by_class(written.called)
        missed = not_called.diagonal() * evidence + 1
        # One standard error high, since a rule that covers nearly every row leaves few to judge by.
        chance_odds = _ratio((missed + np.sqrt(missed)) / evidence, not_called.sum(axis=1) - not_called.diagonal())
        self._chance_odds = np.minimum(chance_odds, _ratio(self._totals, self._totals.sum() - self._totals))

    def keeps_recall(self, right: Weights) -> NDArray[np.bool_]:
        """From the weight that would be right, by repair and class."""
        gains = right - self._written
        others_gain = (gains.sum(axis=1, keepdims=True) - gains).clip(0)
        tolerated, by_chance = self._max_loss * self._written, self._chance_odds * others_gain
        sampling_error = np.minimum(2 * np.sqrt(by_chance / self.evidence), tolerated)
        allowed = np.maximum(tolerated, by_chance + sampling_error)
        return (-gains <= allowed + 1e-9 * self._totals).all(axis=1)

    def false_alarms(self, now: Outcome) -> list[tuple[Mask, Weights]]:
        """For each class that the rules screen for: the rows that are wrongly given it, and a discount by true class.

        Where a class is outnumbered among the rows that are given it, any part of them fixes more than it breaks.
        What is left of the fixes after the discount just balances the breaks, if the part is drawn at random.
        """
        counts = self._rows.weigh_by_class(now.called)
        odds = np.maximum(_ratio(counts.diagonal()[:, None], counts), _ratio(self._totals[:, None], self._totals))
        discounts = (1 - odds).clip(0) * (counts > 0)
        return [(now.called[label] & ~now.right, discounts[label]) for label in np.flatnonzero(discounts.any(axis=1))]


def _ratio(above: Weights, below: Weights) -> Weights:
    return above / below.clip(1e-100)
