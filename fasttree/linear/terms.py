"""The terms that a linear model may use: how kernels read them, and how a fitted model lists them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.equations import Equations, Term
from fasttree.model.node_tests import offsets_of


@dataclass(frozen=True)
class Terms:
    readings: NDArray[Any]  # of native.READING
    ranks: NDArray[np.int32]  # of the category columns, end to end
    rank_slices: dict[int, slice]

    @classmethod
    def of(cls, columns: NDArray[np.integer], ranks: Mapping[int, NDArray[np.int32]]) -> Self:
        """A term for each listed column, to be filled in. `ranks` are by category column and code."""
        starts = offsets_of(np.array([len(by_code) for by_code in ranks.values()], np.int64)).tolist()
        slices = {column: slice(*starts[index : index + 2]) for index, column in enumerate(ranks)}
        first_ranks = np.full(1 + max([int(columns.max(initial=0)), *ranks]), -1)
        first_ranks[list(ranks)] = starts[:-1]
        readings = np.zeros(len(columns), native.READING)
        readings["column"], readings["first_rank"] = columns, first_ranks[columns]
        readings["scale"], readings["least"] = 1, -1
        return cls(readings, np.concatenate([np.zeros(0, np.int32), *ranks.values()]), slices)

    @classmethod
    def cumulative(cls, n_terms: NDArray[np.intp], ranks: Mapping[int, NDArray[np.int32]]) -> Self:
        """So many terms for each column in turn. A category's j-th is 1 where the rank is over j."""
        terms = cls.of(np.arange(len(n_terms)).repeat(n_terms), ranks)
        terms.readings["least"] = 1 + np.arange(n_terms.sum()) - offsets_of(n_terms)[:-1].repeat(n_terms)
        terms.readings["most"] = np.iinfo(np.int32).max
        return terms

    def design(self, cells: native.Cells) -> native.Design:
        return native.Design(cells, self.readings, self.ranks)

    def codes_ranked(self, column: int, least: int, most: int) -> tuple[int, ...]:
        ranks = self.ranks[self.rank_slices[column]][1:]
        return tuple((1 + np.flatnonzero((ranks >= least) & (ranks <= most))).tolist())

    def to_equations(
        self,
        intercepts: NDArray[np.float64],
        starts: NDArray[np.integer],
        indexes: NDArray[np.integer],
        slopes: NDArray[np.float64],
        fills: dict[int, float] | None = None,
    ) -> Equations:
        """From each node's terms and slopes, in the user's units. `fills` defaults to those of the numbers in use."""
        if not (np.isfinite(intercepts).all() and np.isfinite(slopes).all()):
            raise ValueError("A coefficient is too large for a float, since X and y differ so in scale. Rescale them.")
        is_used = np.bincount(indexes, minlength=len(self.readings)) > 0
        used = zip(
            *(self.readings[name][is_used].tolist() for name in ("column", "least", "most", "fill")), strict=True
        )
        terms = tuple(
            Term(column, self.codes_ranked(column, least, most) if column in self.rank_slices else None, fill)
            for column, least, most, fill in used
        )
        if fills is None:
            fills = {term.column: term.fill for term in terms if term.codes is None}
        indexes = (is_used.cumsum(dtype=np.int32) - 1)[indexes]
        return Equations(terms, intercepts, starts.astype(np.int64), indexes, slopes, fills)

    def to_equation(self, intercept: float, slopes: NDArray[np.float64]) -> Equations:
        """A model of one leaf, with its products in order of column."""
        order = self.readings["column"].argsort(kind="stable")
        order = order[slopes[order] != 0]
        return self.to_equations(np.array([intercept]), np.array([0, len(order)]), order, slopes[order])


def read_entries(
    design: native.Design, workers: Workers, sorts: bool
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int32]]:
    """Each term's values and their positions, end to end with one to spare, and where each term's start."""
    starts = offsets_of(np.concatenate(workers.share_evenly(design.count_entries, design.n_terms, design.cells.n_rows)))
    values, positions = np.empty(starts[-1] + 1), np.empty(starts[-1] + 1, np.int32)

    def write(first: int, stop: int) -> None:
        design.write_entries(starts, values, positions, first, stop)
        if sorts:
            native.sort_entries(starts, values, positions, first, stop)

    workers.share(write, (30 if sorts else 5) * np.diff(starts) + 100)
    return starts, values, positions
