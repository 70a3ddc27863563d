"""TREPAN's growth: the leaves that disagree most with the box get new rows, and then tests."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.extraction.pool import SEARCH, Pool
from fasttree.extraction.sampler import Drawn, Sampler
from fasttree.growth.builder import Builder
from fasttree.growth.settings import StopRule, Style, charge_for
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

# Shares of the queries. Those that the root does not take are released as the tree nears its budget.
ROOT_SHARE, LEAST_BATCH_SHARE = 0.6, 0.08
OVERGROWTH = 1.5  # the budget is met by pruning a larger tree
CHARGE_SHARE = 0.1  # of the root's entropy, for a whole budget's worth of conditions that are added to tests


@dataclass(frozen=True)
class Budget:
    n_conditions: int
    test_size: int
    n_queries: int


@dataclass(frozen=True)
class Growth:
    """A tree that has only its tests. The arrays are by node."""

    tree: Tree
    reaches: NDArray[np.float64]  # the share of all rows that get there
    priorities: NDArray[np.float64]  # an open leaf's reach times its share of disagreements, and otherwise 0

    def best_leaves(self) -> NDArray[np.intp]:
        """The better half are expanded together, so that the box is asked a few times, about many rows."""
        return np.argsort(-self.priorities, kind="stable")[: (np.count_nonzero(self.priorities) + 1) // 2]

    def graft(self, leaves: NDArray[np.intp], stumps: Tree) -> Self:
        """With a stump at each of some leaves. A stump that has no test closes its leaf."""
        roots, weights, n_old = stumps.roots(), stumps.class_weights, self.tree.n_nodes
        reaches = self.reaches[leaves][roots] * stumps.n_rows / stumps.n_rows[roots]
        priorities = reaches * (1 - weights.max(axis=1) / weights.sum(axis=1))
        priorities[: len(leaves)] = 0
        # The stumps' nodes are numbered after the tree's.
        first_child = np.append(self.tree.first_child, np.where(stumps.first_child < 0, -1, stumps.first_child + n_old))
        successors = np.arange(len(first_child))
        successors[leaves] = n_old + np.arange(len(leaves))
        order = [successors[0]]
        for node in order:
            if first_child[node] >= 0:
                order += successors[first_child[node] : first_child[node] + 2].tolist()
        is_split = first_child[order] >= 0
        tree = _bare_tree(is_split, NodeTests.join([self.tree.tests, stumps.tests]).take(np.array(order)[is_split]))
        return type(self)(tree, np.append(self.reaches, reaches)[order], np.append(self.priorities, priorities)[order])


def _bare_tree(is_split: NDArray[np.bool_], tests: NodeTests) -> Tree:
    return Tree.from_splits(is_split, tests, np.ones(len(is_split), np.int64), np.ones((len(is_split), 1)))


def _within(rows: RowSet, is_inside: NDArray[np.bool_]) -> RowSet:
    kept = np.flatnonzero(is_inside[rows.order])
    return replace(rows, order=rows.order[kept], bounds=kept.searchsorted(rows.bounds))


def _expand(growth: Growth, leaves: NDArray[np.intp], builder: Builder, rows: RowSet, budget: Budget) -> Growth:
    """`leaves` has each row's."""
    best, least_charge = growth.best_leaves(), charge_for(builder.bins)
    row_sets = [_within(rows, leaves == leaf) for leaf in best]
    bits_a_row = native.entropies(np.array([rows.totals], float))[0] / rows.n_rows
    searched = SEARCH.sample_sizes(np.array([row_set.n_rows for row_set in row_sets]), is_weighted=False)
    charges = CHARGE_SHARE / budget.n_conditions * bits_a_row * searched / growth.reaches[best]
    styles = [Style("entropy", budget.test_size, max(charge, least_charge)) for charge in charges.tolist()]
    return growth.graft(best, builder.grow(row_sets, styles, StopRule(max_depth=1)))


def grow_best_first(
    pool: Pool,
    sampler: Sampler,
    query: Callable[[Drawn], NDArray[Any]],
    budget: Budget,
    report: Callable[[float], None],
) -> Growth:
    """The new rows go into the pool."""
    root = _bare_tree(np.zeros(1, bool), NodeTests.of([], np.zeros(0, np.int64)))
    growth, prepared = Growth(root, np.ones(1), np.ones(1)), None
    while (size := growth.tree.n_conditions) < OVERGROWTH * budget.n_conditions and growth.priorities.any():
        report(size / (OVERGROWTH * budget.n_conditions))
        released = ROOT_SHARE + (1 - ROOT_SHARE) * min(size / budget.n_conditions, 1)
        n_new = released * budget.n_queries - pool.n_drawn
        best, wanted = growth.best_leaves(), np.zeros(growth.tree.n_nodes, np.int64)
        wanted[best] = n_new * growth.priorities[best] / growth.priorities[best].sum()
        if n_new >= LEAST_BATCH_SHARE * budget.n_queries and wanted.any():
            drawn = sampler.draw(growth.tree, wanted, growth.reaches)
            if drawn.n_rows:
                pool.add(drawn.values, query(drawn))
                prepared = None
        builder, targets = prepared = prepared or pool.prepare()
        growth = _expand(growth, pool.find_leaves(growth.tree), builder, targets.rows, budget)
    return growth
