"""A binary tree of m-of-n tests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered level by level from the root, 0. Node i has test i, which is empty at a leaf.

    A row that passes the test goes to first_child[i], and one that fails to the node after that.
    """

    first_child: NDArray[np.int32]  # -1 at a leaf
    tests: NodeTests
    n_rows: NDArray[np.int64]  # of the training rows, with repeats
    class_weights: NDArray[np.float64]  # by node and class, in effective rows
    probabilities: NDArray[np.float64]  # by node and class
    predictions: NDArray[np.intp]  # by node: a class's position, which a rule need not take from the probabilities

    @classmethod
    def from_splits(
        cls, is_split: NDArray[np.bool_], tests: NodeTests, n_rows: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> Self:
        """`tests` has one test for each node that is split."""
        first_child = np.where(is_split, 2 * is_split.cumsum() - 1, -1).astype(np.int32)
        shares = weights / weights.sum(axis=1, keepdims=True)
        return cls(first_child, tests.spread(is_split), n_rows, weights, shares, shares.argmax(axis=1))

    @property
    def n_nodes(self) -> int:
        return len(self.first_child)

    @property
    def n_conditions(self) -> int:
        return len(self.tests.conditions)

    def used_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self.tests.conditions["column"]))

    def parents(self) -> NDArray[np.intp]:
        """The root's is -1."""
        return np.append(-1, np.flatnonzero(self.first_child >= 0).repeat(2))

    def depths(self) -> NDArray[np.intp]:
        level_ends = [1]
        splits_so_far = (self.first_child >= 0).cumsum()
        while level_ends[-1] < self.n_nodes:
            level_ends.append(1 + 2 * int(splits_so_far[level_ends[-1] - 1]))
        return np.arange(len(level_ends)).repeat(np.diff([0, *level_ends]))

    def cut_back(self, keeps_test: NDArray[np.bool_]) -> Self:
        """The subtree with just these tests, which must include the ancestors of each."""
        nodes = np.flatnonzero(np.append(True, keeps_test[self.parents()[1:]]))
        tests = self.tests.take(np.flatnonzero(keeps_test))
        return self.from_splits(keeps_test[nodes], tests, self.n_rows[nodes], self.class_weights[nodes])

    def find_leaves(self, columns: native.Columns, start: int, stop: int) -> NDArray[np.intp]:
        return native.find_leaves(columns, self.tests, self.first_child, start, stop)
