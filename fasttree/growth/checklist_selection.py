"""Choosing one of the checklists that the search found, from their scores alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.checklist_floors import Optimism
from fasttree.model.node_tests import Condition

# Where every rule within a cap can be tried, the cap asks for the optimum, and only odds of 1,000 to 1 overrule it.
OPTIMUM_TOLERANCE_BITS = 10


@dataclass(frozen=True)
class Checklist:
    conditions: list[Condition]
    m: int  # with no conditions, 0 calls every row positive and 1 none
    reaching: NDArray[np.int64]  # rows and units, by count from 0 to n + 1 and by class, that meet at least that many
    right: NDArray[np.float64]  # the units of negatives that it answers no, and of positives that it answers yes
    optimism: Optimism
    saved_bits: float  # in describing the classes, less those that name its conditions
    errors: float
    decides: bool  # whether its answers predict different classes, and not only different risks
    shortfall: float  # the most by which a rate on the training rows is below its floor
    margin: float  # of its bounds over the floors

    @property
    def size(self) -> int:
        return len(self.conditions)

    @property
    def is_sure(self) -> bool:
        """Of meeting the floors on new rows. No rule can be surer than one that gets every row right."""
        return self.margin >= 0 or not self.errors


def supported(checklists: list[Checklist], tolerance: float = 0) -> list[Checklist]:
    """Those that are no larger than the evidence supports."""
    min_saved = _max_saved_bits(checklists) - tolerance
    max_size = max((each.size for each in checklists if each.saved_bits >= min_saved), default=0)
    return [each for each in checklists if each.size <= max_size]


def select_without_floors(checklists: list[Checklist], wants_optimum: bool) -> Checklist:
    tolerance = OPTIMUM_TOLERANCE_BITS if wants_optimum else 0
    min_saved = _max_saved_bits(checklists) - tolerance
    # With a rare class, the fewest errors come from a rule that finds a handful of rows and says nothing of the rest.
    # So a rule must also explain at least half of what the best does.
    telling = [each for each in supported(checklists, tolerance) if each.saved_bits >= min(min_saved, min_saved / 2)]
    return _fewest_errors(telling)


def select_under_floors(trusted: list[Checklist], others: list[Checklist]) -> Checklist | None:
    """The best that is sure to meet the floors, or else the safest. None if none meets them on the training rows.

    `trusted` have conditions that the evidence is known to support. The others must pay for theirs at their own m.
    """
    trusted, others = ([each for each in group if each.shortfall <= 0] for group in (trusted, others))
    constants = [each for each in others if not each.size]

    def credible(is_wanted: Callable[[Checklist], bool]) -> list[Checklist]:
        wanted = [*filter(is_wanted, trusted), *supported([*filter(is_wanted, others)])]
        return [each for each in wanted if each.size]

    if sure := credible(lambda each: each.is_sure or not each.size):
        return _fewest_errors(constants + sure)
    # One floor is always met by calling every row alike, but that is no use to anyone who has a rule to go by.
    choices = credible(lambda _: True) or constants or others
    return max(choices, key=lambda each: (each.margin, -each.errors), default=None)


def _max_saved_bits(checklists: list[Checklist]) -> float:
    return max((each.saved_bits for each in checklists), default=0)


def _fewest_errors(checklists: list[Checklist]) -> Checklist:
    """A tie goes to the smallest, or among rules that only grade the risk, to the one that explains the most."""
    least = min(each.errors for each in checklists)
    tied = [each for each in checklists if each.errors <= least * (1 + 1e-12)]
    return min(tied, key=lambda each: (each.size * each.decides, -each.saved_bits))
