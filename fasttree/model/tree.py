"""The one model type: a tree of m-of-n tests. A rule list is a chain, and a linear model one leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.model import branching
from fasttree.model.branching import Blending, Fork, Forks
from fasttree.model.concepts import Concepts
from fasttree.model.equations import Equations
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
    # By node: a class's position, which a rule need not take from the probabilities, or else a float.
    predictions: NDArray[Any]
    # Set just for a numeric target, which has one class: by node, its mean and standard deviation.
    moments: NDArray[np.float64] | None = None
    equations: Equations | None = None  # these replace a numeric target's predictions
    forks: Forks | None = None  # None if every node has two children or none
    blending: Blending | None = None
    concepts: Concepts | None = None
    is_rule_list: bool = False  # then every yes leads to a leaf, and the tree is printed as rules in order
    # These two are set once learning is over, for printing. In a weighted tree, `class_weights` and `moments` do not
    # describe the rows as they are. Its classes' rows are in `class_counts`, unless it was saved in format version 1.
    is_weighted: bool = False
    class_counts: NDArray[np.int64] | None = None  # by node and class, with repeats

    @classmethod
    def from_splits(
        cls, is_split: NDArray[np.bool_], tests: NodeTests, n_rows: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> Self:
        """`tests` has one test for each node that is split."""
        first_child = first_children(2 * is_split)
        shares = native.shrink(first_child, weights, np.zeros(len(weights)))
        return cls(first_child, tests.spread(is_split), n_rows, weights, shares, shares.argmax(axis=1))

    @property
    def n_children(self) -> NDArray[np.integer]:
        return 2 * (self.first_child >= 0) if self.forks is None else self.forks.n_children

    @property
    def n_roots(self) -> int:
        return self.n_nodes - int(self.n_children.sum())

    @property
    def n_nodes(self) -> int:
        return len(self.first_child)

    @property
    def n_conditions(self) -> int:
        """A node that branches by category counts its branches less one."""
        size = len(self.tests.conditions) + (0 if self.concepts is None else len(self.concepts.tests.conditions))
        if self.forks is not None:
            size += int((self.forks.n_children[self.forks.kinds == Fork.BY_CATEGORY] - 2).sum())
        return size

    @property
    def cost_of_a_row(self) -> float:
        """Rough nanoseconds to predict one."""
        n_tests = self.n_conditions / 4 if self.is_rule_list else self.n_conditions.bit_length()
        return 5 + 2 * n_tests + (0 if self.equations is None else len(self.equations.terms))

    def used_columns(self) -> NDArray[np.intp]:
        """The schema's columns that a prediction may read."""
        return self._used_columns

    @cached_property
    def _used_columns(self) -> NDArray[np.intp]:
        columns = self.tests.conditions["column"]
        if self.concepts is not None:
            columns = np.append(columns, self.concepts.tests.conditions["column"])
            columns = columns[columns < self.concepts.first_column]
        if self.equations is not None:
            columns = np.append(columns, np.array(self.equations.used_columns(), np.int32))
        return np.flatnonzero(np.bincount(columns))

    def gains_by_column(self, n_columns: int) -> NDArray[np.float64]:
        if self.moments is None:
            impurities = native.entropies(self.class_weights)
        else:
            impurities = self.class_weights[:, 0] * np.square(self.moments[:, 1] / (self.moments[0, 1] or 1.0))
        gains = (impurities - np.bincount(self.parents()[1:], impurities[1:], self.n_nodes)).clip(0)
        n_concepts = 0 if self.concepts is None else len(self.concepts.names)
        shares = _share_out(gains, self.tests, n_columns + n_concepts)
        if self.concepts is not None:
            for index in reversed(range(n_concepts)):
                test = self.concepts.tests.take(np.array([index]))
                shares += _share_out(shares[[n_columns + index]], test, len(shares))
        return shares[:n_columns]

    def parents(self) -> NDArray[np.intp]:
        """A root's is -1."""
        return np.append(np.full(self.n_roots, -1), np.arange(self.n_nodes).repeat(self.n_children))

    def levels(self) -> list[slice]:
        children_so_far = self.n_children.cumsum()
        n_roots = self.n_nodes - int(children_so_far[-1])
        levels = [slice(0, n_roots)]
        while levels[-1].stop < self.n_nodes:
            levels.append(slice(levels[-1].stop, n_roots + int(children_so_far[levels[-1].stop - 1])))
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

    def sum_over_leaves(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """Each node's total of its leaves' values. Other nodes' values must be 0."""
        sums, parents = by_node.copy(), self.parents()
        for level in reversed(self.levels()[1:]):
            np.add.at(sums, parents[level], sums[level].copy())
        return sums

    def with_class_counts(self, counts: NDArray[np.int64]) -> Self:
        return replace(self, n_rows=counts.sum(axis=1), is_weighted=True, class_counts=counts)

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
        is_split, moments = keeps_test[nodes], None if self.moments is None else self.moments[nodes]
        by_node = self.n_rows[nodes], self.class_weights[nodes], self.probabilities[nodes], self.predictions[nodes]
        return type(self)(first_children(2 * is_split), tests.spread(is_split), *by_node, moments)

    def shrunk(self, strengths: NDArray[np.float64] | float) -> Self:
        """With each node's probabilities drawn towards its parent's, by the weight of so many rows."""
        probabilities = native.shrink(self.first_child, self.class_weights, np.full(self.n_nodes, strengths, float))
        return replace(self, probabilities=probabilities, predictions=probabilities.argmax(axis=1))

    def find_leaves(self, columns: native.Columns, start: int, stop: int) -> NDArray[np.intp]:
        return branching.find_leaves(self, columns, start, stop)


def first_children(n_children: NDArray[np.integer]) -> NDArray[np.int32]:
    """For nodes that are numbered level by level."""
    ends = n_children.cumsum()
    return np.where(n_children, len(ends) - ends[-1] + ends - n_children, -1).astype(np.int32)


def _share_out(gains: NDArray[np.float64], tests: NodeTests, n_columns: int) -> NDArray[Any]:
    return np.bincount(tests.conditions["column"], (gains / tests.sizes.clip(1)).repeat(tests.sizes), n_columns)
