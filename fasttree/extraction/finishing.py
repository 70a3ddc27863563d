"""From the best-first tree and its rows to the most faithful tree within the budget."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.extraction.best_first import Budget, Growth
from fasttree.extraction.pool import Pool
from fasttree.growth.losses import ClassLoss
from fasttree.growth.refinement import Goal, Refiner
from fasttree.growth.settings import StopRule, Style, charge_for
from fasttree.kernels import native
from fasttree.model.tree import Tree

REAL_WEIGHT = 4.0  # in drawn rows, which are only like the real ones
ERROR_COST = 20.0  # bits, since fidelity counts errors
# For a whole budget's worth of conditions: the share of the entropy left to grow, and of a single leaf's loss to stay.
GROWTH_PRICE, KEEPING_PRICE = 0.2, 0.015
REGROWTH_CELLS = (1_000_000, 3_000_000)  # subtrees are regrown once for each of these that the pool is within
SHRINKING = 0.5  # rows; so little never changes a leaf's class


def _weigh(pool: Pool, growth: Growth) -> NDArray[np.float64]:
    """A leaf's rows together weigh its reach, however many were drawn for it."""
    leaves = pool.find_leaves(growth.tree)
    weights = np.repeat([REAL_WEIGHT, 1], [pool.n_real, pool.n_drawn])
    return weights * growth.reaches[leaves] / np.bincount(leaves, weights)[leaves]


def refine(pool: Pool, growth: Growth, budget: Budget, report: Callable[[float], None]) -> tuple[Tree, NDArray[Any]]:
    """The best that local search finds from that tree and from three others, and its classes."""
    builder, targets = pool.prepare(_weigh(pool, growth))
    rows, charge, size = targets.rows, charge_for(builder.bins), max(budget.n_conditions, 1)
    loss = ClassLoss(ERROR_COST)
    style = Style("entropy", budget.test_size, charge)
    grown = builder.count(growth.tree, [rows])
    # Growing is most of the cost, so it passes over tests that gain too little to find room in the budget.
    entropy_left = native.entropies(grown.class_weights[grown.first_child < 0]).sum()
    stop = StopRule(price=max(GROWTH_PRICE / size * entropy_left, 1), patience=1)
    starts = builder.grow([rows] * 3, [style, Style("gini", 1, charge), Style("entropy", 1, charge)], stop)
    goal = Goal(loss, KEEPING_PRICE / size * loss.of_leaves(starts)[0], budget.n_conditions, is_tight=True)
    refiner = Refiner(builder, rows, style, stop, goal, starts)
    refiner.polish(refiner.offer(grown))
    steps = [refiner.polish, *(refiner.regrow for most in REGROWTH_CELLS if pool.values.size <= most)]
    for done, step in enumerate(steps, 1):
        report(done / (len(steps) + 1))
        step()
    return refiner.best, targets.classes


def restate(tree: Tree, pool: Pool, seen: NDArray[Any], classes: NDArray[Any]) -> Tree:
    """With a column for each of `classes`, where it had one for each `seen`, and with counts of the real rows alone."""
    positions, weights = pd.Index(classes), np.zeros((tree.n_nodes, len(classes)))
    weights[:, positions.get_indexer(seen)] = tree.class_weights
    counts = np.zeros(weights.shape, np.int64)
    np.add.at(counts, (pool.find_leaves(tree)[: pool.n_real], positions.get_indexer(pool.answers[: pool.n_real])), 1)
    return replace(tree, class_weights=weights).with_class_counts(tree.sum_over_leaves(counts)).shrunk(SHRINKING)
