"""Splitting a table so that the copies of a row stay on one side, where they cannot flatter a score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.curves.strata import Rows, Strata
from fasttree.data.copies import Copies, Counts, hash_columns, hash_groups
from fasttree.data.sources import open_source
from fasttree.data.table import Table, learn_table
from fasttree.data.targets import Targets
from fasttree.kernels.workers import Workers


def as_table(X: Any) -> Table | None:
    """Texts become a column of numbers, and images a column for each pixel. None if X cannot be read so."""
    try:
        if len(X.shape) != 2:
            X = np.asarray(X)
            X = (pd.factorize(X)[0] if X.ndim == 1 else X).reshape(len(X), -1)
        return learn_table(open_source(X), "from_dtype", None)
    except (TypeError, ValueError):
        return None


def _match_rows(table: Table, targets: Targets, numbers: Counts, spans: Counts) -> None:
    """Share each group's observations among its rows."""
    with Workers(1) as workers:
        hashes = hash_columns(table.columns, workers)
    found, rows = Copies.find(table, targets, hashes), targets.rows
    if found.copies.max() == 1:
        return
    keys = hash_groups(hashes, found.rows, targets.numbers)[found.starts[:-1]]
    groups = pd.Index(keys).get_indexer(hash_groups(hashes, rows, targets.numbers))
    ends, shares = pd.Series(rows.copies).groupby(groups).cumsum().to_numpy(), found.observations / found.copies
    first, last = ((copy * shares[groups]).astype(np.int64) for copy in (ends - rows.copies, ends - 1))
    numbers[rows.order] = len(numbers) + (found.observations.cumsum() - found.observations)[groups] + first
    numbers[:], spans[rows.order] = pd.factorize(numbers)[0], last - first + 1


@dataclass(frozen=True)
class Observations:
    """Rows and their copies, as data/copies.py tells them from rows that coincide by chance."""

    strata: Strata
    numbers: Counts  # by row: one that its copies share, from 0 up
    spans: Counts  # by row: the observations that it stands for, which are several only in a table of counts

    @classmethod
    def find(cls, X: Any, targets: Targets) -> Self:
        numbers, spans = np.arange(X.shape[0]), np.ones(X.shape[0], np.int64)
        if (table := as_table(X)) is not None:
            _match_rows(table, targets, numbers, spans)
        return cls(Strata(targets.rows.order, targets.rows.bounds), numbers, spans)

    @cached_property
    def sizes(self) -> Counts:
        """The rows of each."""
        return np.bincount(self.numbers)

    @cached_property
    def distinct(self) -> Strata:
        """One row of each."""
        return self.strata.without(pd.Index(self.numbers[self.strata.order]).duplicated().nonzero()[0])

    @property
    def effective_share(self) -> float:
        """Kish's effective number of rows, for each row."""
        return float(len(self.numbers) / np.square(self.sizes).sum())

    def hold_out(self, size: int, rng: np.random.Generator) -> tuple[Strata, Rows]:
        """The other rows, which keep each class, and a sample. Copies make its size inexact."""
        n_wanted = round(size * len(self.distinct) / len(self.strata))
        held = self.distinct.hold_out(int(np.clip(n_wanted, 1, len(self.distinct) - len(self.strata.counts))), rng)[1]
        is_held = np.zeros(len(self.sizes), bool)
        is_held[self.numbers[held]] = True
        return self.strata.split(is_held[self.numbers])

    def deal(self, n_folds: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Each row's fold. Observations are dealt out in turn by class and size, so the folds' sizes never vary."""
        shuffled = self.distinct.shuffled(rng)
        numbers = self.numbers[shuffled.order]
        numbers = numbers[np.lexsort((self.sizes[numbers], shuffled.labels))]
        folds = np.zeros(len(self.sizes), np.intp)
        folds[numbers] = np.arange(len(numbers)) % n_folds
        return folds[self.numbers]
