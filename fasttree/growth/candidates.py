"""The conditions that a checklist is made from."""

from dataclasses import dataclass, replace
from itertools import chain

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
        columns = np.array([condition.column for condition in self.conditions])
        thresholds = np.array([c.threshold if c.codes is None else np.inf for c in self.conditions])
        ones, others = (columns == columns[:, None]).nonzero()
        is_range = np.isfinite(thresholds[ones]) & np.isfinite(thresholds[others])
        is_range &= thresholds[ones] != thresholds[others]
        clashes = np.zeros((len(columns), 2, len(columns), 2), bool)
        for side in range(2):
            clashes[ones, side, others, side], clashes[ones, side, others, 1 - side] = True, ~is_range
        return clashes.reshape(2 * len(columns), -1)


def first_smallest(values: NDArray[np.float64], n: int) -> NDArray[np.intp]:
    """The first n places of a stable sort."""
    if not 0 < n < len(values):
        return values.argsort(kind="stable")[:n]
    places = np.flatnonzero(values <= np.partition(values, n - 1)[n - 1])
    return places[values[places].argsort(kind="stable")[:n]]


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
    cuts, yes, has_missing = [], [], bool(counts[0].any())
    for index in chosen.tolist():
        low, high = bins.offsets[column] + codes[index : index + 2]
        # Where the next bin has many values, any threshold in it is as good a candidate as its edge.
        top = bins.edges[high] if np.isnan(bins.only_values[high]) else bins.only_values[high]
        threshold = native.round_threshold(bins.edges[low], top, bins.kinds[column])
        for with_missing in (False, True)[: 1 + has_missing]:
            cuts.append(Condition(column, threshold, None, False, with_missing))
            yes.append(below[index] + with_missing * counts[0])
    if has_missing and len(codes):
        cuts.append(Condition(column, np.inf, None, False, False))
        yes.append(below[-1])
    return cuts, np.reshape(yes, (-1, 2))


def _counts_of(column: int, histograms: NDArray[np.int64], bins: Bins) -> NDArray[np.float64]:
    """By code and class."""
    return histograms[:, bins.offsets[column] : bins.offsets[column + 1]].T.astype(np.float64)


def every_threshold(
    column: int, histograms: NDArray[np.int64], bins: Bins
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """In order, with the share of the column's known values that is at or below each."""
    counts = _counts_of(column, histograms, bins)
    counts[0] = 0
    cuts, below = _threshold_cuts(column, counts, bins, len(counts))
    return np.array([cut.threshold for cut in cuts]), below.sum(axis=1) / counts.sum()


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


def _least_impurities(histograms: NDArray[np.int64], bins: Bins) -> NDArray[np.float64]:
    """By column: no cut does better, with its missing values on either side."""
    starts, sizes, totals = bins.offsets[:-1], np.diff(bins.offsets), histograms[:, : bins.offsets[1]].sum(axis=1)
    # Every column has the same totals, so one running sum serves them all.
    steps = histograms.T.copy()
    steps[starts[1:]] -= totals
    with_missing = steps.cumsum(axis=0)
    impurities = _impurities(with_missing.astype(np.float64), totals)
    if (missing := with_missing[starts]).any():
        without = with_missing - missing.repeat(sizes, axis=0)
        impurities = np.minimum(impurities, _impurities(without.astype(np.float64), totals))
    is_category = bins.kinds == native.VALUE_KINDS.index("category")
    return np.where(is_category, -np.inf, np.minimum.reduceat(impurities, starts))


def find_candidates(histograms: NDArray[np.int64], bins: Bins, most_cuts: int) -> Candidates:
    """Every cut of a small table. A larger one gives a grid in each column, and keeps the cuts that are best alone."""
    n_columns, most_cuts = len(bins.kinds), min(most_cuts, MOST_CUTS)
    n_wanted = max(most_cuts // n_columns, LEAST_CUTS_A_COLUMN)
    bounds = _least_impurities(histograms, bins)
    found: dict[int, tuple[list[Condition], NDArray[np.float64]]] = {}
    best = np.empty(0)
    for column in bounds.argsort().tolist():
        if len(best) == most_cuts and bounds[column] > best[-1] * (1 + 1e-9):
            break
        counts = _counts_of(column, histograms, bins)
        if native.VALUE_KINDS[bins.kinds[column]] == "category":
            cuts, yes = _category_cuts(column, counts, n_wanted)
        else:
            cuts, yes = _threshold_cuts(column, counts, bins, n_wanted)
        found[column] = cuts, _impurities(yes, counts.sum(axis=0))
        best = np.sort(np.append(best, found[column][1]), kind="stable")[:most_cuts]
    by_column, impurities = zip(*(found[column] for column in sorted(found)), strict=True)
    conditions = list(chain.from_iterable(by_column))
    kept = [conditions[index] for index in np.sort(first_smallest(np.concatenate(impurities), most_cuts)).tolist()]
    has_missing = histograms[:, bins.offsets[:-1]].sum(axis=0) > 0
    return Candidates(kept, has_missing[[condition.column for condition in kept]].tolist(), bins)
