"""The training rows of each class at each node, for trees whose weights do not count rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.tree import Tree

ClassCounts = NDArray[np.int64]  # by node and class
CountClasses = Callable[[Sequence[Tree]], Sequence[ClassCounts]]


def count_classes(trees: Sequence[Tree], columns: native.Columns, rows: RowSet, workers: Workers) -> list[ClassCounts]:
    """Each tree's rows, with repeats. The counts of a table's partitions add up to those of the whole."""
    n_classes, copies = len(rows.bounds) - 1, rows.copies_by_row(columns.n_rows)
    labels = np.zeros(columns.n_rows, np.intp)
    labels[rows.order] = rows.labels

    def count(tree: Tree) -> ClassCounts:
        inputs = columns if tree.concepts is None else tree.concepts.add_to(columns)

        def count_leaves(start: int, stop: int) -> ClassCounts:
            cells = tree.find_leaves(inputs, start, stop) * n_classes + labels[start:stop]
            repeats = None if copies is None else copies[start:stop]
            return np.bincount(cells, repeats, tree.n_nodes * n_classes).astype(np.int64)

        parts = workers.share_evenly(count_leaves, columns.n_rows, tree.cost_of_a_row)
        return tree.sum_over_leaves(np.sum(parts, axis=0).reshape(tree.n_nodes, n_classes))

    return [count(tree) for tree in trees]


def with_class_counts(trees: Sequence[Tree], targets: Targets, drops_a_class: bool, count: CountClasses) -> list[Tree]:
    """The trees, with `is_weighted` and `class_counts` set if their weights are not in proportion to their rows.

    `count` is a pass over all the rows, with any that a class weight of 0 drops. It is made only if it must be.
    """
    units_are_rows = targets.rows.has_repeats and not drops_a_class
    scales = targets.class_scales[targets.rows.totals > 0]
    if units_are_rows and scales.min() == scales.max():
        return list(trees)
    if trees[0].moments is not None:
        return [replace(tree, is_weighted=True) for tree in trees]
    counts: Sequence[ClassCounts]
    if units_are_rows:
        counts = [np.rint(tree.class_weights / targets.class_scales).astype(np.int64) for tree in trees]
    else:
        counts = count(trees)
    return [tree.with_class_counts(own) for tree, own in zip(trees, counts, strict=True)]
