"""A binary tree of m-of-n tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered level by level from the root, 0. Node i has test i, which is empty at a leaf.

    A row that passes the test goes to first_child[i], and one that fails to the node after that.
    While learning, one Tree may hold several, whose roots are its first level.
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
        n_roots = len(is_split) - 2 * len(tests.m)
        first_child = np.where(is_split, 2 * is_split.cumsum() - 2 + n_roots, -1).astype(np.int32)
        shares = native.shrink(first_child, weights, 0)
        return cls(first_child, tests.spread(is_split), n_rows, weights, shares, shares.argmax(axis=1))

    @property
    def n_roots(self) -> int:
        return self.n_nodes - 2 * int(np.count_nonzero(self.first_child >= 0))

    @property
    def n_nodes(self) -> int:
        return len(self.first_child)

    @property
    def n_conditions(self) -> int:
        return len(self.tests.conditions)

    def used_columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self.tests.conditions["column"]))

    def parents(self) -> NDArray[np.intp]:
        """A root's is -1."""
        return np.append(np.full(self.n_roots, -1), np.flatnonzero(self.first_child >= 0).repeat(2))

    def levels(self) -> list[slice]:
        n_roots, splits_so_far = self.n_roots, (self.first_child >= 0).cumsum()
        levels = [slice(0, n_roots)]
        while levels[-1].stop < self.n_nodes:
            levels.append(slice(levels[-1].stop, n_roots + 2 * int(splits_so_far[levels[-1].stop - 1])))
        return levels

    def depths(self) -> NDArray[np.intp]:
        levels = self.levels()
        return np.arange(len(levels)).repeat([level.stop - level.start for level in levels])

    def roots(self) -> NDArray[np.intp]:
        """Each node's root."""
        roots, parents = np.arange(self.n_nodes), self.parents()
        for level in self.levels()[1:]:
            roots[level] = roots[parents[level]]
        return roots

    def nodes_under(self, keeps_test: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The nodes that remain if just these tests do, which must include the ancestors of each."""
        remains = np.ones(self.n_nodes, bool)
        remains[self.n_roots :] = keeps_test[self.first_child >= 0].repeat(2)
        return remains

    def cut_back(self, keeps_test: NDArray[np.bool_]) -> Self:
        return self._take(self.nodes_under(keeps_test), keeps_test)

    def take_roots(self, roots: Sequence[int]) -> Self:
        """Some of the trees, in their present order."""
        is_wanted = np.zeros(self.n_roots, bool)
        is_wanted[list(roots)] = True
        remains = is_wanted[self.roots()]
        return self._take(remains, remains & (self.first_child >= 0))

    def _take(self, remains: NDArray[np.bool_], keeps_test: NDArray[np.bool_]) -> Self:
        nodes, tests = remains.nonzero()[0], self.tests.take(keeps_test.nonzero()[0])
        tree = self.from_splits(keeps_test[nodes], tests, self.n_rows[nodes], self.class_weights[nodes])
        return replace(tree, probabilities=self.probabilities[nodes], predictions=self.predictions[nodes])

    def shrunk(self, strength: float) -> Self:
        """With each node's probabilities drawn towards its parent's, by the weight of `strength` rows."""
        probabilities = native.shrink(self.first_child, self.class_weights, strength)
        return replace(self, probabilities=probabilities, predictions=probabilities.argmax(axis=1))

    def find_leaves(self, columns: native.Columns, start: int, stop: int) -> NDArray[np.intp]:
        return native.find_leaves(columns, self.tests, self.first_child, start, stop)
