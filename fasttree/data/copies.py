"""Telling copies of a row from rows that coincide by chance, since only the latter are new evidence.

A **group** is all the identical rows, target included. It consists of some **observations**: one if its rows are
copies, and as many as its rows if chance explains them. An observation is never divided between folds.
Whole-number weights count as identical rows, so nothing here can tell them from repeated rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet, sum_by_class
from fasttree.data.schema import Kind
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers

Counts = NDArray[np.int64]
Hashes = NDArray[np.uint64]

MAX_LEVELS = 32  # a numeric column with more values is continuous
FEW_GROUPS = 4096  # the further a table is below this, the likelier it is to be a table of counts
MAX_ITERATIONS = 12
MIN_FACTORED_GROUPS = 64


def hash_columns(columns: native.Columns, workers: Workers, rows: NDArray[np.int32] | None = None) -> Hashes:
    """By row of the table: a hash of its values, without its target. Only `rows`, if given, get one."""
    wanted = np.arange(columns.n_rows, dtype=np.int32) if rows is None else rows
    hashes = np.zeros(columns.n_rows, np.uint64)

    def fill(start: int, stop: int) -> None:
        hashes[wanted[start:stop]] = native.hash_rows(columns, wanted[start:stop])

    # Each call reads all of a sparse table's cells.
    is_dense = columns.n_cells == columns.n_rows * columns.n_columns
    workers.share_evenly(fill, len(wanted), columns.n_columns if is_dense else 0)
    return hashes


def hash_groups(hashes: Hashes, rows: RowSet, numbers: NDArray[np.float64] | None) -> Hashes:
    """By position in the row order: a hash of the row's values and its class or number."""
    targets = rows.labels.astype(np.float64) if numbers is None else numbers[rows.order]
    return native.hash_with(hashes[rows.order], targets)


def observation_sizes(copies: Counts, observations: Counts, bounds: Counts) -> NDArray[np.float64]:
    """By class: the copies in the observation that the mean row belongs to."""
    return sum_by_class(copies * (copies / observations), bounds) / sum_by_class(copies, bounds).clip(1)


def design_effect(rows: RowSet, class_scales: NDArray[np.float64], sizes: NDArray[np.float64]) -> float:
    """How many times too large a chance gain is, by Rao and Scott's first-order correction (1981). It is at least 1.

    A rare class counts for the most, since its rows are what a comparison of classes is short of.
    """
    weights = rows.totals * class_scales
    effects = class_scales * sizes * (rows.squared_units.astype(np.float64) / rows.totals.clip(1))
    others = (weights.sum() - weights) * (weights > 0)
    return max(float((others * effects).sum() / others.sum() if others.any() else effects.max()), 1)


def max_copies(n_copies: int, n_observations: int) -> int:
    """The most that one observation should count for, after Ionides's truncated importance sampling (2008)."""
    return int(np.ceil(n_copies / np.sqrt(n_observations)))


@dataclass(frozen=True)
class Copies:
    """A table's rows in order of content, which does not depend on the order that they came in."""

    rows: RowSet
    starts: Counts  # of each group in the row order, and the end of the last
    copies: Counts  # by group
    observations: Counts  # by group

    @classmethod
    def find(cls, table: Table, targets: Targets, hashes: Hashes) -> Self:
        """`hashes` are those of `hash_columns`."""
        rows, starts = _sort_by_content(targets.rows, hashes, targets.numbers)
        copies = np.add.reduceat(rows.copies, starts[:-1])
        if copies.max() == 1:
            return cls(rows, starts, copies, copies)
        firsts = rows.order[starts[:-1]]
        return cls(rows, starts, copies, _count_observations(table, firsts, hashes[firsts], copies))

    @property
    def n_observations(self) -> int:
        return int(self.observations.sum())

    @property
    def observations_by_class(self) -> Counts:
        return sum_by_class(self.observations, self.class_bounds)

    def evidence(self, class_scales: NDArray[np.float64]) -> float:
        """The factor, at most 1, that turns `class_scales` from weights of rows into weights of evidence."""
        sizes = observation_sizes(self.copies, self.observations, self.class_bounds)
        return 1 / design_effect(self.rows, class_scales, sizes)

    def heaviest(self, unit: float) -> float:
        """The most that one observation weighs, if a unit weighs so much."""
        units = self.copies if self.rows.weights is None else np.add.reduceat(self.rows.weights, self.starts[:-1])
        return float((units / self.observations).max() * unit)

    def truncated(self) -> Self:
        """Without the copies that would let one observation outweigh the others."""
        limit = max_copies(int(self.copies.sum()), self.n_observations)
        copies = np.where(self.copies // self.observations > limit, limit * self.observations, self.copies)
        if np.array_equal(copies, self.copies):
            return self
        kept = self._first_copies(copies)
        starts = np.append(0, np.cumsum(kept > 0))[self.starts]
        return replace(self, rows=self.rows.with_copies(kept), starts=starts, copies=copies)

    def fold(self, index: int, n_folds: int) -> tuple[RowSet, RowSet]:
        """The rows to train on and to hold out."""
        before, after = (self._first_copies(self._dealt(n_first, n_folds)) for n_first in (index, index + 1))
        return self.rows.with_copies(self.rows.copies - (after - before)), self.rows.with_copies(after - before)

    @property
    def class_bounds(self) -> Counts:
        return self.starts.searchsorted(self.rows.bounds)

    def _dealt(self, n_first: int, n_folds: int) -> Counts:
        """By group: its copies in the first folds."""
        # Groups are dealt out in turn, so that each fold gets its share of every class. Those of several observations
        # are dealt at random, since with even shares each fold would mirror the others' noise.
        is_single = self.observations == 1
        dealt = self.copies * (is_single.cumsum() % n_folds < n_first)
        if not is_single.all():
            random, observations = np.random.RandomState(0), self.observations[~is_single]
            left = observations.copy()
            for index in range(n_first):
                left -= random.binomial(left, 1 / (n_folds - index))
            dealt[~is_single] = np.rint((1 - left / observations) * self.copies[~is_single])
        return dealt

    def _first_copies(self, wanted: Counts) -> Counts:
        """By position in the row order: its part of the first `wanted` copies of its group."""
        if len(wanted) == len(self.rows.order):
            return wanted
        copies, ends = self.rows.copies, self.copies.cumsum() - self.copies + wanted
        return (ends.repeat(np.diff(self.starts)) - (copies.cumsum() - copies)).clip(0, copies)


def _sort_by_content(rows: RowSet, hashes: Hashes, numbers: NDArray[np.float64] | None) -> tuple[RowSet, Counts]:
    """By class or number and then by hash, and where each group starts."""
    groups, keys = pd.factorize(hash_groups(hashes, rows, numbers))
    members = np.empty(len(keys), np.intp)
    members[groups] = np.arange(len(groups))
    by_key = keys.argsort()
    targets = rows.labels[members[by_key]] if numbers is None else numbers[rows.order[members[by_key]]]
    in_order = by_key[targets.argsort(kind="stable")]
    if rows.has_repeats and len(groups) > 2 * len(keys):
        # Weighted rows are slower to count, so merging pays only if it leaves far fewer.
        copies = np.bincount(groups, rows.repeats).astype(np.int64)[in_order]
        bounds = rows.labels[members[in_order]].searchsorted(np.arange(len(rows.bounds)))
        merged = replace(rows, order=rows.order[members[in_order]], bounds=bounds, weights=copies)
        return merged, np.arange(len(keys) + 1)
    ranks = np.empty(len(keys), np.intp)
    ranks[in_order] = np.arange(len(keys))
    by_weight = np.arange(len(groups)) if rows.has_repeats or rows.weights is None else rows.weights.argsort()
    places, starts = native.group_by_class(ranks[groups[by_weight]], len(keys))
    positions = by_weight[places]
    weights = None if rows.weights is None else rows.weights[positions]
    return replace(rows, order=rows.order[positions], weights=weights), starts


def _count_observations(table: Table, rows: NDArray[np.int32], hashes: Hashes, copies: Counts) -> Counts:
    """By group, from how often its values would come together if the columns were independent."""
    max_levels = np.full(table.schema.n_columns, MAX_LEVELS, np.int64)
    max_levels[[column for column, kind in table.schema.kinds.items() if kind is Kind.CATEGORY]] = len(rows)
    surprises = native.row_surprises(table.columns, rows, copies, max_levels)
    # A power of two that is straight between whole exponents rounds alike everywhere, and errs by under a sixteenth.
    whole = np.ceil(surprises.clip(max=1000))
    chances = np.ldexp(1 + whole - surprises.clip(max=1000), -whole.astype(np.int32))
    patterns = pd.factorize(hashes)[0]
    # A common factor of so many different counts is no coincidence.
    if len(copies) >= MIN_FACTORED_GROUPS and copies.min() < copies.max():
        copies = copies // np.gcd.reduce(copies)
    by_pattern = np.bincount(patterns, copies)
    n_pairs, n_expected = (by_pattern * (by_pattern - 1)).sum() / 2, (copies.sum() - 1) / 2 * (copies * chances).sum()
    if n_pairs <= n_expected + 3 * np.sqrt(n_expected):
        return copies
    # The same values with another target did coincide, however unlikely that was.
    shares = by_pattern / copies.sum() * (np.bincount(patterns) > 1)
    chances = np.maximum(chances, shares[patterns] / 2)
    # Cells are often zero or missing all together.
    if not np.nan_to_num(table.columns.take(rows[[commonest := copies.argmax()]], 0, table.schema.n_columns)).any():
        chances[commonest] = 1
    # Columns are seldom independent, so a group that is expected many times gets the benefit of the doubt. What is
    # expected follows from the observations in all, and those from what is expected, so iterate until they agree.
    n = min(int(copies.sum()), max(4 * len(copies), FEW_GROUPS**2 // len(copies)))
    for _ in range(MAX_ITERATIONS):
        observations = np.minimum(copies, 1 + (n * chances / 2) ** 2).astype(np.int64)
        n = int(observations.sum())
    return observations
