"""Nodes with more than two children, and rows that take several branches at once."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native

if TYPE_CHECKING:
    from fasttree.model.tree import Tree

CLASS_TIE = 1e-6
MAX_BLENDED_CELLS = 2**20  # probabilities that are held at once to choose classes


class Fork(IntEnum):
    YES_NO = 0  # and every leaf
    BY_CATEGORY = 1  # child i takes code i + 1 of the column that the test's one condition names
    BY_COUNT = 2  # each child takes a range of counts of the test's conditions, and m is not used


@dataclass(frozen=True)
class Forks:
    """How each node branches. Every array is by node."""

    kinds: NDArray[np.uint8]  # of Fork
    n_children: NDArray[np.int32]
    # Of a BY_COUNT node's child: the least count that leads to it. These rise from 0 over its siblings. Else 0.
    least_counts: NDArray[np.int32]
    # Of a BY_CATEGORY node: which child, from 0, takes a missing value. It may be one more than the column's labels
    # have. It is -1 at other nodes, and throughout a tree that blends.
    missing_children: NDArray[np.int32]


@dataclass(frozen=True)
class Blending:
    """A missing value sends a share of its row down each branch, and the leaves' probabilities are mixed.

    Every YES_NO test is "all of", and `with_missing` is false. The share that passes is the product over the
    conditions of 1 (met), 0 (not met) or the condition's share (missing). The rest fails.
    The predicted class is the first in `class_order` whose probability is within CLASS_TIE of the highest.
    """

    condition_shares: NDArray[np.float64]  # by condition
    node_shares: NDArray[np.float64]  # of a BY_CATEGORY node's child: its share of a missing value. Else 0
    class_order: NDArray[np.intp]  # positions of the classes

    def choose_classes(self, probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
        return first_likeliest(probabilities, self.class_order)


def first_likeliest(probabilities: NDArray[np.float64], class_order: NDArray[np.intp]) -> NDArray[np.intp]:
    return native.first_likeliest(np.ascontiguousarray(probabilities), np.ascontiguousarray(class_order), CLASS_TIE)


def _is_chain_of_all(tree: "Tree") -> bool:
    return tree.is_rule_list and tree.forks is None and np.array_equal(tree.tests.m, tree.tests.sizes)


def _travel(tree: "Tree", columns: native.Columns, start: int, out: NDArray[Any]) -> NDArray[Any]:
    journey = native.ChainJourney if _is_chain_of_all(tree) else native.ForkJourney
    journey(columns, tree, start, out).run(start + len(out))
    return out


def find_leaves(tree: "Tree", columns: native.Columns, start: int, stop: int) -> NDArray[np.intp]:
    """A row that is blended follows its largest share at each node, or the first of equal shares."""
    if tree.forks is None and tree.blending is None and not _is_chain_of_all(tree):
        return native.find_leaves(columns, tree.tests, tree.first_child, start, stop)
    return _travel(tree, columns, start, np.empty(stop - start, np.intp))


def blend_probabilities(tree: "Tree", columns: native.Columns, start: int, stop: int) -> NDArray[np.float64]:
    """Each row's sum of share times probabilities, over its leaves in the order in which they are printed."""
    return _travel(tree, columns, start, np.zeros((stop - start, tree.probabilities.shape[1])))


def predict_classes(tree: "Tree", columns: native.Columns, start: int, stop: int) -> NDArray[np.intp]:
    """The position of each row's class."""
    if tree.blending is None:
        return tree.predictions.take(find_leaves(tree, columns, start, stop))
    positions, step = np.empty(stop - start, np.intp), max(MAX_BLENDED_CELLS // tree.probabilities.shape[1], 1)
    for first in range(start, stop, step):
        probabilities = blend_probabilities(tree, columns, first, min(first + step, stop))
        positions[first - start :][:step] = tree.blending.choose_classes(probabilities)
    return positions
