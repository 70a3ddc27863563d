"""New rows like the real ones, which reach chosen leaves of a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.sources import open_source
from fasttree.extraction.neighbors import coordinates_of, find_neighbors
from fasttree.kernels import native
from fasttree.model.tree import Tree

N_NEIGHBORS = 10
CELL_ROWS = 400
SWAPPED_SHARE = 0.6  # of a new row's cells, which come from its base's neighbours
ANSWER_WEIGHT = 4  # in category columns: how far another answer from the box sets a row apart
BLUR = 0.7  # times the root of the number of rows: the standard deviation of a value's move in rank
MOST_TRIED_CELLS = 300_000  # in one search for rows that reach some leaves


def as_columns(values: NDArray[np.float64]) -> native.Columns:
    source = open_source(values.T)
    return native.Columns(source.layouts(), values.shape[1], source)


@dataclass(frozen=True)
class Drawn:
    """By column and new row: the real row that lent each cell, and the cell as the kernels read it."""

    donors: NDArray[np.int32]
    values: NDArray[np.float64]

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]


def find_lenders(
    values: NDArray[np.float64], is_category: NDArray[np.bool_], answers: NDArray[Any], rng: np.random.Generator
) -> NDArray[np.int32]:
    """By real row: its neighbours, and itself several times."""
    k = min(N_NEIGHBORS, max(len(answers) // 4, 1))
    classes = ANSWER_WEIGHT * coordinates_of(pd.factorize(answers)[0][None], np.array([True]))
    neighbors = find_neighbors(np.hstack([coordinates_of(values, is_category), classes]), k, CELL_ROWS, rng)
    selves = np.arange(len(answers))[:, None].repeat(round(k / SWAPPED_SHARE) - k, axis=1)
    return np.hstack([neighbors, selves]).astype(np.int32)


class Sampler:
    """Each cell of a new row comes from a real one: any row, or else one of the `lenders` of a base row.

    Given the base, the cells are independent. So a row's tested columns can be drawn first, and the rest only if it
    reaches the right leaf, which gives exactly the sampler's distribution within that leaf.
    """

    def __init__(
        self,
        values: NDArray[np.float64],
        is_category: NDArray[np.bool_],
        is_smooth: NDArray[np.bool_],
        lenders: NDArray[np.int32] | None,
        rng: np.random.Generator,
    ) -> None:
        """`values` is by column and row. A smooth column's new values may lie between its real ones."""
        self._values, self._is_category, self._is_smooth, self._rng = values, is_category, is_smooth, rng
        self._n_rows = n_rows = values.shape[1]
        self._orders = np.zeros(values.shape, np.int32)
        self._ranks = np.zeros(values.shape, np.int32)
        for column in np.flatnonzero(~is_category):
            self._orders[column] = values[column].argsort(kind="stable")
            self._ranks[column, self._orders[column]] = np.arange(n_rows)
        self._n_known = np.where(is_category, 0, n_rows - np.isnan(values).sum(axis=1))
        self._lenders = lenders

    def draw(self, tree: Tree, wanted: NDArray[np.int64], reaches: NDArray[np.float64]) -> Drawn:
        """Up to `wanted` rows for each leaf. Both arrays are by node; `reaches` is the share of all rows."""
        tested = tree.used_columns()
        n_needed = (wanted[wanted > 0] / reaches[wanted > 0]).max()
        n_tried = int(min(n_needed, max(MOST_TRIED_CELLS / max(len(tested), 1), wanted.sum())))
        bases = self._rng.integers(self._n_rows, size=n_tried)
        tried = self._draw_cells(tested, bases)
        chosen = np.flatnonzero(_is_among_first(self._route(tree, tested, tried), wanted))
        others = np.setdiff1d(np.arange(len(self._values)), tested)
        rest, places = self._draw_cells(others, bases[chosen]), np.append(tested, others).argsort()
        return Drawn(
            np.vstack([tried.donors[:, chosen], rest.donors])[places],
            np.vstack([tried.values[:, chosen], rest.values])[places],
        )

    def _route(self, tree: Tree, tested: NDArray[np.intp], tried: Drawn) -> NDArray[np.intp]:
        layouts = np.zeros((len(self._values), 5), np.int64)
        if len(tested):
            layouts[tested] = as_columns(tried.values).layouts
        return tree.find_leaves(native.Columns(layouts, tried.n_rows, tried), 0, tried.n_rows)

    def _draw_cells(self, columns: NDArray[np.intp], bases: NDArray[np.intp]) -> Drawn:
        drawn = Drawn(np.empty((len(columns), len(bases)), np.int32), np.empty((len(columns), len(bases))))
        for column, donors, values in zip(columns.tolist(), drawn.donors, drawn.values, strict=True):
            if self._lenders is None:
                donors[:] = self._rng.integers(self._n_rows, size=len(bases))
            else:
                width = self._lenders.shape[1]
                self._lenders.take(bases * width + self._rng.integers(width, size=len(bases)), out=donors)
            if self._n_known[column] > 1:
                self._blur(column, donors, values)
            else:
                self._values[column].take(donors, out=values)
        return drawn

    def _blur(self, column: int, donors: NDArray[np.int32], out: NDArray[np.float64]) -> None:
        """Move each known value a little in rank. The ends reflect, so the column's distribution is kept."""
        real, order, n_known = self._values[column], self._orders[column], self._n_known[column]
        ranks = self._ranks[column].take(donors)
        shifts = self._rng.random((2, len(donors)))
        moved = ranks + 0.5 + (shifts[0] - shifts[1]) * BLUR * (6 * n_known) ** 0.5
        moved = (n_known - np.abs(n_known - np.abs(moved)) - 0.5).clip(0, n_known - 1)
        moved = np.where(ranks < n_known, moved, ranks)
        order.take(np.rint(moved).astype(np.intp), out=donors)
        real.take(donors, out=out)
        if self._is_smooth[column]:
            low, high = (real.take(order.take(side(moved).astype(np.intp))) for side in (np.floor, np.ceil))
            share = moved - np.floor(moved)
            out[:] = ((1 - share) * low + share * high).clip(low, high)


def _is_among_first(leaves: NDArray[np.intp], wanted: NDArray[np.int64]) -> NDArray[np.bool_]:
    is_chosen = np.zeros(len(leaves), bool)
    for leaf in np.flatnonzero(wanted):
        is_chosen[np.flatnonzero(leaves == leaf)[: wanted[leaf]]] = True
    return is_chosen
