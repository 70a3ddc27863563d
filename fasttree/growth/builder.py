"""Growing a tree, one level at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.choosing import Chooser
from fasttree.growth.counting import Counter
from fasttree.growth.proposals import Nodes
from fasttree.growth.settings import StopRule
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree


def grow(counter: Counter, chooser: Chooser, stop: StopRule, seed: int, report: Callable[[float], None]) -> Tree:
    """`report` is told a rough share of the work done."""
    nodes, parent_slots, failures = counter.root, np.empty(0, np.int64), np.zeros(1, np.int64)
    levels: list[Nodes] = []
    split_masks, tests = [], []
    n_earlier = 0
    while len(nodes):
        weights = nodes.totals * chooser.scoring.class_scales
        is_open = _may_split(nodes, weights, chooser, stop) & (len(levels) != stop.max_depth)
        report(_share_done(nodes.sizes[is_open], int(counter.root.sizes[0]), len(levels), stop))
        slots = counter.count(nodes, is_open, parent_slots)
        opened = is_open.nonzero()[0]
        seeds = (opened + (n_earlier + (seed << 31))).astype(np.uint64)
        choices = chooser.choose(counter, nodes.take(opened), slots[opened], seeds)
        chosen = opened[choices.nodes]
        failures = np.where(choices.merits > 0, 0, failures[chosen] + 1)
        is_taken = choices.merits > stop.least_merit * weights[chosen].sum(axis=1)
        if stop.patience is not None:
            is_taken &= failures <= stop.patience * (nodes.totals[chosen].sum(axis=1) <= 8192)
        choices, chosen = choices.take(is_taken.nonzero()[0]), chosen[is_taken]
        is_split = np.zeros(len(nodes), bool)
        is_split[chosen] = True
        levels.append(nodes)
        split_masks.append(is_split)
        tests.append(choices.tests)
        n_earlier += len(nodes)
        nodes = counter.split(nodes.take(chosen), choices.tests)
        parent_slots, failures = slots[chosen], failures[is_taken].repeat(2)
    totals = np.concatenate([level.totals for level in levels])
    sizes = totals.sum(axis=1) if chooser.scoring.has_repeats else np.concatenate([level.sizes for level in levels])
    return Tree.from_splits(
        np.concatenate(split_masks), NodeTests.join(tests), sizes, totals * chooser.scoring.class_scales
    )


def _may_split(nodes: Nodes, weights: NDArray[np.float64], chooser: Chooser, stop: StopRule) -> NDArray[np.bool_]:
    is_open = (nodes.totals > 0).sum(axis=1) > 1
    if chooser.scoring.least_rows:
        is_open &= nodes.totals.sum(axis=1) * chooser.scoring.rows_per_unit > 2 * chooser.scoring.least_rows - 1e-6
    if stop.patience is not None:
        is_open &= native.entropies(weights) > chooser.search.charge
    return is_open


def _share_done(open_sizes: NDArray[np.int64], n_rows: int, depth: int, stop: StopRule) -> float:
    levels_left = np.minimum(np.log2(open_sizes), (stop.max_depth or n_rows) - depth)
    work_left = float((open_sizes * levels_left).sum()) / n_rows
    return depth / (depth + work_left) if depth else 0.0
