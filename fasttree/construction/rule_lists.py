"""Rules in order as a Tree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fasttree.construction.bit_rows import count_codes
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.model.concepts import Concepts
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.tree import Tree

Test = tuple[int, Sequence[Condition]]  # m and the conditions


def make_rule_list(
    tests: Sequence[Test],
    table: Table,
    targets: Targets,
    labels: Sequence[int] | None = None,
    concepts: Concepts | None = None,
) -> Tree:
    """A chain of the tests, with the counts of the training rows.

    `labels` has the class of each rule and of the default. Without it, each takes its rows' commonest.
    """
    packed = NodeTests.of(tests, count_codes(table.schema, len(concepts.names) if concepts else 0))
    n_nodes, n_classes, rows = 2 * len(tests) + 1, len(targets.classes), targets.rows
    is_split = (np.arange(n_nodes) % 2 == 0) & (np.arange(n_nodes) < n_nodes - 1)
    empty = Tree.from_splits(is_split, packed, np.zeros(n_nodes, np.int64), np.zeros((n_nodes, n_classes)))
    columns = concepts.add_to(table.columns) if concepts else table.columns
    nodes = replace(empty, is_rule_list=True).find_leaves(columns, 0, columns.n_rows)[rows.order]
    cells = nodes * n_classes + np.arange(n_classes).repeat(np.diff(rows.bounds))
    units = np.bincount(cells, rows.weights, n_nodes * n_classes).reshape(n_nodes, n_classes)
    n_rows = np.bincount(nodes, rows.repeats, n_nodes).astype(np.int64)
    for counts in (units, n_rows):
        counts[::2] = counts[::-1].cumsum(axis=0)[::-2]
    tree = Tree.from_splits(is_split, packed, n_rows, units * targets.class_scales)
    if labels is not None:
        tree.predictions[~is_split] = labels
    is_empty = ~units.any(axis=1)
    tree.probabilities[is_empty] = tree.predictions[is_empty, None] == np.arange(n_classes)
    return replace(tree, concepts=concepts, is_rule_list=True)
