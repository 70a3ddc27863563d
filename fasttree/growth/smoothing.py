"""More rows for a small table with a numeric target, after Breiman and Shang's born-again trees and Buciluǎ's MUNGE.

Few rows leave a tree's tests and values to chance. New rows mix the values of similar ones, and a forest of extremely
randomised trees gives them targets.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import ExtraTreeRegressor

from fasttree.data.row_sets import RowSet
from fasttree.data.sources import open_source
from fasttree.data.steps import SUM_BITS
from fasttree.growth.builder import Builder
from fasttree.growth.scoring import NumericScoring
from fasttree.kernels import native

N_TREES = 40
N_FOLDS = 5
COLUMN_SHARE = 0.8
N_ROWS = 4000  # or twice the real ones, if that is more
REACH = 5  # a row's partner lies this near in the order of one tree's leaves


def _spread_out(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """A column's bins from 0 to 1 by value. Missing and infinite ones lie just outside."""
    is_finite, margin = np.isfinite(values), 1 / len(values)
    places, halves = np.where(values > 0, 1 + margin, -margin), values[is_finite] / 2
    if len(halves):
        places[is_finite] = (halves - halves[0]) / max(halves[-1] - halves[0], 1e-300)
    return places.astype(np.float32)


class Smoother:
    def __init__(self, builder: Builder, rows: RowSet) -> None:
        """`rows` must be in order of content."""
        assert rows.steps is not None
        self._builder, self._rows = builder, rows
        self._random = np.random.RandomState(builder.seed)
        self._real = rows.order if rows.repeats is None else rows.order.repeat(rows.repeats)
        self._weights = None if rows.has_repeats else rows.weights
        self._codes = builder.binned.codes[self._real]
        self._is_category = (builder.bins.kinds == native.VALUE_KINDS.index("category")).repeat(
            np.diff(builder.bins.offsets)
        )
        values = np.where(np.isnan(builder.bins.only_values), builder.bins.edges, builder.bins.only_values)
        self._places = np.concatenate([_spread_out(part) for part in np.split(values, builder.bins.offsets[1:-1])])
        self._forest: list[tuple[ExtraTreeRegressor, NDArray[np.float32]]] = []
        self._leaves = np.empty((N_TREES, len(self._real)), np.intp)
        targets, folds = rows.steps[self._real] / 2.0**rows.n_bits, np.arange(len(self._real)) % N_FOLDS
        sums = np.zeros(len(targets))
        for index in range(N_TREES):
            is_held, places = folds == index % N_FOLDS, self._draw_places()
            table = self._place(self._codes, places)
            weights = ~is_held * (1.0 if self._weights is None else self._weights)
            tree = ExtraTreeRegressor(max_features=COLUMN_SHARE, random_state=self._random)
            self._forest.append((tree.fit(table, targets, weights, check_input=False), places))
            self._leaves[index] = tree.tree_.apply(table)
            sums += is_held * tree.tree_.value[self._leaves[index], 0, 0]
        errors = ((sums / (N_TREES / N_FOLDS) - targets) * 2.0**rows.n_bits) ** 2
        self.held_error = float(np.average(errors, weights=self._weights))  # in squared steps

    def enlarge(self) -> tuple[Builder, RowSet]:
        """A builder for the new rows, with the forest's targets."""
        builder, n_real = self._builder, len(self._real)
        n_rows = max(N_ROWS, 2 * n_real)
        firsts = native.draw(np.arange(n_real, dtype=np.int32), self._weights, n_rows, builder.seed)
        firsts = np.resize(firsts, n_rows)
        trees, orders = self._random.randint(N_TREES, size=n_rows), self._leaves.argsort(axis=1, kind="stable")
        places = orders.argsort(axis=1)[trees, firsts] + self._random.randint(-REACH, REACH + 1, n_rows)
        partners = orders[trees, places.clip(0, n_real - 1)]
        takes_partner = self._random.random_sample((n_rows, self._codes.shape[1])) < 0.5
        values = builder.binned.raw.take(self._real, 0, self._codes.shape[1]).T
        mixed = np.where(takes_partner, values[partners], values[firsts])
        binned = native.Binned(native.Columns(open_source(mixed).layouts(), n_rows, mixed), builder.bins, False)
        native.bin_rows(binned, 0, n_rows)
        sums = sum(tree.tree_.predict(self._place(binned.codes, places))[:, 0] for tree, places in self._forest)
        n_bits = min(self._rows.n_bits, SUM_BITS - n_rows.bit_length())
        steps = np.rint(sums / N_TREES * 2.0**n_bits).astype(np.int64)
        rows = RowSet(np.arange(n_rows, dtype=np.int32), np.array([0, n_rows]), None, True, steps, n_bits)
        least_rows = builder.chooser.scoring.least_rows * n_rows / n_real
        scoring = NumericScoring(np.ones(1), True, 1.0, least_rows, n_bits)
        return replace(builder, binned=binned, chooser=builder.chooser.with_scoring(scoring, binned)), rows

    def _draw_places(self) -> NDArray[np.float32]:
        """Where each bin lies for one tree: numbers by value, and categories at random."""
        places = self._places.copy()
        places[self._is_category] = self._random.random_sample(np.count_nonzero(self._is_category))
        return places

    def _place(self, codes: NDArray[np.unsignedinteger], places: NDArray[np.float32]) -> NDArray[np.float32]:
        return places[codes + self._builder.bins.offsets[:-1]]
