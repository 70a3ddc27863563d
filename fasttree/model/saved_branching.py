"""A tree's forks and blending as JSON."""

from dataclasses import fields as fields_of
from typing import Any

import numpy as np

from fasttree.data.schema import Kind, Schema
from fasttree.model.branching import Blending, Fork, Forks
from fasttree.model.saved_conditions import count_labels, has_kind
from fasttree.model.saved_fields import read_array, read_fields, require, write_array
from fasttree.model.tree import Tree


def write_arrays(part: Forks | Blending) -> dict[str, Any]:
    return {field.name: write_array(getattr(part, field.name)) for field in fields_of(part)}


def read_forks(value: Any, name: str, n_nodes: int) -> Forks:
    """`check_forks` must follow, once the tree is whole."""
    fields = read_fields(value, name, ["kinds", "n_children", "least_counts", "missing_children"])

    def read(field: str, least: int, most: float = np.inf) -> Any:
        return read_array(fields[field], f"{name}.{field}", np.int32, (n_nodes,), least, most)

    kinds = read("kinds", 0, int(max(Fork))).astype(np.uint8)
    return Forks(kinds, read("n_children", 0, n_nodes), read("least_counts", 0), read("missing_children", -1))


def check_forks(tree: Tree, forks: Forks, name: str, schema: Schema) -> None:
    sizes, n_children = tree.tests.sizes, forks.n_children
    is_yes_no, by_category = forks.kinds == Fork.YES_NO, forks.kinds == Fork.BY_CATEGORY
    suits_kind = np.where(is_yes_no, n_children == 2 * (sizes > 0), n_children >= 2)
    require(suits_kind.all(), f"{name}.n_children does not suit a node's kind")

    require(np.all(sizes[by_category] == 1), f"a fork by category in {name} must have one condition")
    columns = tree.tests.conditions["column"][tree.tests.starts[:-1][by_category]]
    require(
        has_kind(columns, schema, Kind.CATEGORY).all(), f"a fork by category in {name} is on another kind of column"
    )
    n_labels, missing = count_labels(columns, schema), forks.missing_children[by_category]
    takes_missing = by_category & (tree.blending is None)
    require(
        np.array_equal(forks.missing_children >= 0, takes_missing) and np.all(missing <= n_labels),
        f"{name}.missing_children must name a child just where a fork by category does not blend",
    )
    require(
        np.array_equal(n_children[by_category], n_labels + (missing == n_labels)),
        f"a fork by category in {name} must have a child for each label",
    )

    parents, counts = tree.parents()[1:], forks.least_counts[1:]
    follows_sibling = (forks.kinds[parents] == Fork.BY_COUNT) & (np.diff(parents, prepend=-1) == 0)
    rises = np.where(follows_sibling, (counts > forks.least_counts[:-1]) & (counts <= sizes[parents]), counts == 0)
    require(rises.all() and not forks.least_counts[0], f"{name}.least_counts must rise from 0 to at most n")


def read_blending(value: Any, name: str, tree: Tree, n_classes: int) -> Blending:
    fields = read_fields(value, name, ["condition_shares", "node_shares", "class_order"])
    tests = tree.tests
    kinds = np.zeros(tree.n_nodes) if tree.forks is None else tree.forks.kinds
    require(np.all(kinds != Fork.BY_COUNT), f"{name} does not go with a fork by count")
    require(np.all((tests.m == tests.sizes)[kinds == Fork.YES_NO]), f"{name} needs each test to be all of n")
    require(not tests.conditions["with_missing"].any(), f"{name} does not go with with_missing")
    class_order = read_array(fields["class_order"], f"{name}.class_order", np.intp, (n_classes,), 0, n_classes - 1)
    require(np.bincount(class_order).max() == 1, f"{name}.class_order has a repeat")

    def read_shares(field: str, length: int) -> Any:
        return read_array(fields[field], f"{name}.{field}", np.float64, (length,), 0, 1 + 1e-9)

    return Blending(
        read_shares("condition_shares", len(tests.conditions)), read_shares("node_shares", tree.n_nodes), class_order
    )
