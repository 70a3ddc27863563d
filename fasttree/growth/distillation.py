"""Distilling a forest into a regression tree, after Breiman and Shang's born-again trees and Buciluǎ's MUNGE.

Few rows leave a tree's tests and values to chance. So new rows are mixed from the values of similar ones, a forest of
extremely randomised trees gives them targets, and the tree is grown on those. Each fold does all this with just its
own training rows, so that the result is validated like any other tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import ExtraTreeRegressor

from fasttree.data.row_sets import RowSet
from fasttree.data.sources import open_source
from fasttree.data.steps import SUM_BITS
from fasttree.growth.builder import Builder
from fasttree.growth.forests import raise_subtrees
from fasttree.growth.losses import rests_on_outliers
from fasttree.growth.plan import Plan
from fasttree.growth.scoring import NumericScoring
from fasttree.growth.settings import SearchSettings
from fasttree.kernels import native
from fasttree.model.tree import Tree

N_TREES = 40
COLUMN_SHARE = 0.8
N_ROWS = 4000  # or twice the real ones, if that is more
REACH = 5  # a row's partner lies this near in the order of one tree's leaves
FOLD_ROW_SHARE = 0.5  # a fold's tree only has to be validated, and gets fewer
FAR = 8  # standard deviations
MIN_GAIN_SHARE = 0.02  # of the tree's impurity, for as many tests as a tree without a teacher has


@dataclass(frozen=True)
class _Member:
    """One tree of the forest."""

    tree: ExtraTreeRegressor
    places: NDArray[np.float32]  # by bin: the number that the tree sees
    leaves: NDArray[np.intp]  # by row of the table


def _spread_out(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """A column's bins from 0 to 1 by value. Missing and infinite ones lie just outside."""
    is_finite, margin = np.isfinite(values), 1 / len(values)
    places, halves = np.where(values > 0, 1 + margin, -margin), values[is_finite] / 2
    if len(halves):
        places[is_finite] = (halves - halves[0]) / max(halves[-1] - halves[0], 1e-300)
    return places.astype(np.float32)


class _Teacher:
    def __init__(self, builder: Builder) -> None:
        self._builder, bins = builder, builder.bins
        self._random = np.random.RandomState(builder.seed)
        self._is_category = (bins.kinds == native.VALUE_KINDS.index("category")).repeat(np.diff(bins.offsets))
        values = np.where(np.isnan(bins.only_values), bins.edges, bins.only_values)
        self._places = np.concatenate([_spread_out(part) for part in np.split(values, bins.offsets[1:-1])])

    def train(self, rows: RowSet, n_trees: int) -> list[_Member]:
        assert rows.steps is not None
        real, members = rows.order.repeat(rows.copies), []
        targets, weights = rows.steps[real] / 2.0**rows.n_bits, None if rows.has_repeats else rows.weights
        for _ in range(n_trees):
            # Numbers lie by value, and categories at random.
            places = self._places.copy()
            places[self._is_category] = self._random.random_sample(np.count_nonzero(self._is_category))
            table = self.place(self._builder.binned.codes, places)
            tree = ExtraTreeRegressor(max_features=COLUMN_SHARE, random_state=self._random)
            tree.fit(table[real], targets, None if weights is None else weights.astype(float), check_input=False)
            members.append(_Member(tree, places, tree.tree_.apply(table)))
        return members

    def mix(self, rows: RowSet, members: Sequence[_Member], n_rows: int) -> NDArray[np.float64]:
        """New rows, each with the cells of a real one and of a partner that one of the trees puts near it."""
        real, n_columns = rows.order.repeat(rows.copies), self._builder.binned.n_columns
        weights = None if rows.has_repeats else rows.weights
        firsts = np.resize(
            native.draw(np.arange(len(real), dtype=np.int32), weights, n_rows, self._builder.seed), n_rows
        )
        orders = np.array([member.leaves[real] for member in members]).argsort(axis=1, kind="stable")
        trees = self._random.randint(len(members), size=n_rows)
        places = orders.argsort(axis=1)[trees, firsts] + self._random.randint(-REACH, REACH + 1, n_rows)
        partners = orders[trees, places.clip(0, len(real) - 1)]
        values = self._builder.binned.raw.take(real, 0, n_columns).T
        return np.where(self._random.random_sample((n_rows, n_columns)) < 0.5, values[partners], values[firsts])

    def predict(self, codes: NDArray[np.unsignedinteger], members: Sequence[_Member]) -> NDArray[np.float64]:
        return np.mean([m.tree.tree_.predict(self.place(codes, m.places))[:, 0] for m in members], axis=0)

    def place(self, codes: NDArray[np.unsignedinteger], places: NDArray[np.float32]) -> NDArray[np.float32]:
        return places[codes + self._builder.bins.offsets[:-1]]


def distil(builder: Builder, row_sets: Sequence[RowSet], plan: Plan, size: int, heaviest: float) -> Tree:
    """Trees for each set of rows: all of them, and then each fold's. `size` is that of a tree without a teacher.

    Their `n_rows` are the real ones, and their weights are scaled to those. See `rests_on_outliers` for
    `heaviest`.
    """
    student, new_sets = _enlarge(builder, row_sets, max(N_ROWS, 2 * plan.shape.n_rows))
    configurations, stop = plan.configurations, replace(plan.stop, price_share=MIN_GAIN_SHARE / size, patience=0)
    new_rows, real_rows = ([rows for rows in sets for _ in configurations] for sets in (new_sets, row_sets))
    trees = student.grow(new_rows, configurations * len(new_sets), stop)
    real = builder.count(trees, real_rows)
    assert real.moments is not None
    # The teacher vouches for a leaf with few real rows, unless they are far even by the whole table's measure.
    if (removed := rests_on_outliers(real, heaviest, (FAR * real.moments[0, 1]) ** 2)).any():
        trees = student.count(raise_subtrees(trees, removed), new_rows)
        real = builder.count(trees, real_rows)
    roots = trees.roots()
    assert trees.moments is not None
    moments = trees.moments * 2.0 ** (row_sets[0].n_bits - new_sets[0].n_bits)
    weights = trees.class_weights * (real.class_weights[roots] / trees.class_weights[roots])
    return replace(trees, n_rows=real.n_rows, class_weights=weights, moments=moments, predictions=moments[:, 0])


def _enlarge(builder: Builder, row_sets: Sequence[RowSet], n_rows: int) -> tuple[Builder, list[RowSet]]:
    """A builder for new rows, and those that stand for each set. The model's forest is all the folds' together."""
    teacher, (everything, *folds) = _Teacher(builder), row_sets
    forests = [teacher.train(rows, N_TREES // len(folds)) for rows in folds]
    forests.insert(0, [member for forest in forests for member in forest])
    sizes = [n_rows] + [int(n_rows * FOLD_ROW_SHARE)] * len(folds)
    mixed = np.concatenate([teacher.mix(*parts) for parts in zip(row_sets, forests, sizes, strict=True)])
    binned = native.Binned(native.Columns(open_source(mixed).layouts(), len(mixed), mixed), builder.bins, False)
    native.bin_rows(binned, 0, len(mixed))
    orders = np.split(np.arange(len(mixed), dtype=np.int32), np.cumsum(sizes)[:-1])
    targets = [teacher.predict(binned.codes[order], forest) for order, forest in zip(orders, forests, strict=True)]
    n_bits = min(everything.n_bits, SUM_BITS - n_rows.bit_length())
    steps = np.rint(np.concatenate(targets) * 2.0**n_bits).astype(np.int64)
    least_rows = builder.chooser.scoring.least_rows * n_rows / everything.n_rows
    chooser = builder.chooser.with_scoring(NumericScoring(np.ones(1), True, 1.0, least_rows, n_bits), binned)
    student = replace(builder, binned=binned, chooser=chooser).with_search(SearchSettings())
    return student, [RowSet(order, np.array([0, len(order)], np.int64), None, True, steps, n_bits) for order in orders]


def centred(tree: Tree) -> Tree:
    """A distilled tree with real counts, shifted so that its predictions average to the real rows' mean."""
    assert tree.moments is not None
    is_leaf = tree.first_child < 0
    bias = np.average((tree.predictions - tree.moments[:, 0])[is_leaf], weights=tree.class_weights[is_leaf, 0])
    return replace(tree, predictions=tree.predictions - bias)
