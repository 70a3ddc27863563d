"""Apriori as Weka runs it: lower the support until there are enough rules."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fasttree.kernels.workers import Workers
from fasttree.learners.progress import Progress
from fasttree.mining.baskets import Baskets
from fasttree.mining.itemset_search import Request, mine
from fasttree.mining.rule_search import Criteria, find_rules


@dataclass(frozen=True)
class Schedule:
    lowest: float
    highest: float
    step: float

    def supports(self, n_baskets: int) -> list[float]:
        """By repeated subtraction, as in Weka: its errors decide which way a count that ends in .5 is rounded."""
        supports, support, lowest = [], 1 - self.step, max(self.lowest, 1 / n_baskets)
        while support > lowest:
            supports.append(support)
            support -= self.step
        return [*supports, lowest]


def _rounded(support: float, n_baskets: int) -> int:
    return math.floor(support * n_baskets + 0.5)


def lower_support(
    baskets: Baskets, schedule: Schedule, request: Request, criteria: Criteria, workers: Workers, progress: Progress
) -> pd.DataFrame:
    supports, most_count = schedule.supports(len(baskets)), _rounded(schedule.highest, len(baskets))
    for n_passes, support in enumerate(supports, 1):
        least_count = _rounded(support, len(baskets))
        if least_count > most_count and n_passes < len(supports):
            continue
        rules = find_rules(mine(baskets, least_count, request, workers), criteria, most_count)
        if len(rules) == criteria.n_best:
            break
        progress.report(n_passes / len(supports))
    frame = rules.to_frame()
    sizes = np.bincount(rules.itemsets.lengths)[1:].tolist()
    frame.attrs = {
        "min_support": round(support, 12),
        "min_count": least_count,
        "n_passes": n_passes,
        "n_itemsets": sizes,
    }
    return frame
