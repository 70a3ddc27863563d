"""The conditions that a checklist is made from."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.kernels import native
from fasttree.model.node_tests import Condition, NodeTests

MOST_CUTS = 2048
LEAST_CUTS_A_COLUMN = 8
MOST_ENUMERATED_CATEGORIES = 5


@dataclass(frozen=True)
class Candidates:
    """Literal 2i is condition i, and literal 2i + 1 its negation."""

    conditions: list[Condition]
    has_missing: list[bool]
    bins: Bins

    def literal(self, number: int) -> Condition:
        condition = self.conditions[number >> 1]
        if number & 1:
            with_missing = self.has_missing[number >> 1] and not condition.with_missing
            return replace(condition, negated=True, with_missing=with_missing)
        return condition

    def pack(self, tests: list[tuple[int, list[Condition]]]) -> NodeTests:
        return NodeTests.of(tests, np.diff(self.bins.offsets))

    def clashes(self) -> NDArray[np.bool_]:
        """For each pair of literals: whether one repeats, implies or undoes the other. A range's two ends do not."""
        columns = np.repeat([condition.column for condition in self.conditions], 2)
        thresholds = np.repeat([c.threshold if c.codes is None else np.inf for c in self.conditions], 2)
        is_end, sides = np.isfinite(thresholds), np.arange(len(columns)) & 1
        is_range = (is_end & is_end[:, None]) & (sides != sides[:, None]) & (thresholds != thresholds[:, None])
        return (columns == columns[:, None]) & ~is_range


def _impurities(yes: NDArray[np.float64], totals: NDArray[np.float64]) -> NDArray[np.float64]:
    return native.entropies(yes) + native.entropies(totals - yes)


def _threshold_cuts(
    column: int, counts: NDArray[np.float64], bins: Bins, n_wanted: int
) -> tuple[list[Condition], NDArray[np.float64]]:
    codes = np.flatnonzero(counts[1:].any(axis=1)) + 1
    below, totals = counts[codes].cumsum(axis=0), counts.sum(axis=0)
    chosen = np.arange(len(codes) - 1)
    if len(chosen) > n_wanted:
        shares = np.arange(1, n_wanted) / n_wanted
        grid = below.sum(axis=1).searchsorted(shares * shares * (3 - 2 * shares) * below[-1].sum())
        chosen = np.union1d(grid.clip(0, chosen[-1]), _impurities(below[:-1], totals).argmin())
    cuts, yes = [], []
    for index in chosen.tolist():
        low, high = bins.offsets[column] + codes[index : index + 2]
        # Where the next bin has many values, any threshold in it is as good a candidate as its edge.
        top = bins.edges[high] if np.isnan(bins.only_values[high]) else bins.only_values[high]
        threshold = native.round_threshold(bins.edges[low], top, bins.kinds[column])
        for with_missing in (False, True)[: 1 + int(counts[0].any())]:
            cuts.append(Condition(column, threshold, None, False, with_missing))
            yes.append(below[index] + with_missing * counts[0])
    if counts[0].any() and len(codes):
        cuts.append(Condition(column, np.inf, None, False, False))
        yes.append(below[-1])
    return cuts, np.reshape(yes, (-1, 2))


def _category_cuts(
    column: int, counts: NDArray[np.float64], n_wanted: int
) -> tuple[list[Condition], NDArray[np.float64]]:
    codes = np.flatnonzero(counts.any(axis=1))
    if len(codes) <= MOST_ENUMERATED_CATEGORIES:
        sets = [codes[(number >> np.arange(len(codes))) & 1 == 1] for number in range(1, 2 ** (len(codes) - 1))]
    else:
        by_risk = codes[np.argsort(counts[codes, 1] / counts[codes].sum(axis=1), kind="stable")]
        by_weight = codes[np.argsort(-counts[codes].sum(axis=1), kind="stable")]
        ends = np.unique(np.linspace(2, len(codes) - 2, min(n_wanted, 64)).astype(int))
        sets = [by_weight[i : i + 1] for i in range(min(n_wanted, len(codes)))]
        sets += [by_risk[:end] if 2 * end <= len(codes) else by_risk[end:] for end in ends]
    cuts = [Condition(column, 0.0, tuple(sorted(s[s > 0].tolist())), False, bool((s == 0).any())) for s in sets]
    return cuts, np.reshape([counts[chosen].sum(axis=0) for chosen in sets], (-1, 2))


def find_candidates(histograms: NDArray[np.int64], bins: Bins, most_cuts: int) -> Candidates:
    """Every cut of a small table. A larger one gives a grid in each column, and keeps the cuts that are best alone."""
    n_columns, most_cuts = len(bins.kinds), min(most_cuts, MOST_CUTS)
    n_wanted = max(most_cuts // n_columns, LEAST_CUTS_A_COLUMN)
    conditions, has_missing, impurities = [], [], []
    for column in range(n_columns):
        counts = histograms[:, bins.offsets[column] : bins.offsets[column + 1]].T.astype(np.float64)
        if native.VALUE_KINDS[bins.kinds[column]] == "category":
            cuts, yes = _category_cuts(column, counts, n_wanted)
        else:
            cuts, yes = _threshold_cuts(column, counts, bins, n_wanted)
        conditions += cuts
        has_missing += [bool(counts[0].any())] * len(cuts)
        impurities.append(_impurities(yes, counts.sum(axis=0)))
    kept = np.sort(np.concatenate(impurities).argsort(kind="stable")[:most_cuts]).tolist()
    return Candidates([conditions[i] for i in kept], [has_missing[i] for i in kept], bins)
