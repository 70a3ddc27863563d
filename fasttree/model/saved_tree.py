"""A tree as JSON. The kernels check no index, so `read_tree` lets through only what they can safely follow."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Schema
from fasttree.data.weights import MOST_UNITS
from fasttree.kernels import native
from fasttree.model.branching import Fork
from fasttree.model.node_tests import offsets_of
from fasttree.model.saved_branching import check_forks, read_blending, read_forks, write_arrays
from fasttree.model.saved_conditions import read_concepts, read_tests, with_concepts, write_concepts, write_conditions
from fasttree.model.saved_equations import read_equations, write_equations
from fasttree.model.saved_fields import (
    MOST_BYTES,
    read_array,
    read_fields,
    read_finite,
    read_typed,
    require,
    write_array,
)
from fasttree.model.tree import Tree

_NODE_FIELDS = ["n", "m", "n_rows", "predictions", "probabilities", "class_weights"]
_LARGEST_WEIGHT = 1e100  # so that sums stay finite


def write_tree(tree: Tree, schema: Schema) -> dict[str, Any]:
    """A part that the tree lacks has no field, so a release that does not know that part can read the rest."""
    tests = tree.tests
    by_node: list[Any] = [tests.sizes, tests.m, tree.n_rows, tree.predictions, tree.probabilities, tree.class_weights]
    fields = {
        "nodes": dict(zip(_NODE_FIELDS, map(write_array, by_node), strict=True)),
        "conditions": write_conditions(tests, schema),
        "moments": tree.moments is not None and write_array(tree.moments),
        "equations": tree.equations and write_equations(tree.equations),
        "forks": tree.forks and write_arrays(tree.forks),
        "blending": tree.blending and write_arrays(tree.blending),
        "concepts": tree.concepts and write_concepts(tree.concepts, schema),
        "is_rule_list": bool(tree.is_rule_list),
        "is_weighted": bool(tree.is_weighted),
        "class_counts": tree.class_counts is not None and write_array(tree.class_counts),
    }
    return {name: value for name, value in fields.items() if value}


def _link(n_children: NDArray[np.integer], is_split: NDArray[np.bool_], name: str) -> NDArray[np.int32]:
    """Each node's first child."""
    starts = offsets_of(n_children.astype(np.int64)) + 1
    is_tree = starts[-1] == len(is_split) and np.all(starts[:-1][is_split] > np.flatnonzero(is_split))
    require(is_tree and np.array_equal(n_children > 0, is_split), f"{name}.nodes do not form a tree")
    return np.where(is_split, starts[:-1], -1).astype(np.int32)


def _read_shape(fields: dict[str, Any], name: str, schema: Schema, n_classes: int | None) -> Tree:
    """All that a tree has by node or condition, whatever its task."""
    nodes = read_fields(fields["nodes"], f"{name}.nodes", _NODE_FIELDS)

    def read(field: str, *rules: Any) -> NDArray[Any]:
        return read_array(nodes[field], f"{name}.nodes.{field}", *rules)

    # Kernels count a test's conditions in a byte, except where they blend or follow a list of "all of" rules.
    is_chain_of_all = fields.get("is_rule_list") and "forks" not in fields and nodes["m"] == nodes["n"]
    sizes = read(
        "n", np.int64, None, 0, MOST_BYTES if "blending" in fields or is_chain_of_all else native.MAX_TEST_SIZE
    )
    is_split, by_node, by_class = sizes > 0, (len(sizes),), (len(sizes), n_classes or 1)
    forks = read_forks(fields["forks"], f"{name}.forks", len(sizes)) if "forks" in fields else None
    first_child = _link(2 * is_split if forks is None else forks.n_children, is_split, name)
    m, uses_m = read("m", np.int32, by_node), is_split if forks is None else is_split & (forks.kinds == Fork.YES_NO)
    require(np.all((uses_m <= m) & (m <= sizes)), f"{name}.nodes.m must be from 1 to n, and 0 at a leaf")
    concepts = None
    if "concepts" in fields:
        concepts = read_concepts(fields["concepts"], f"{name}.concepts", schema)
        schema = with_concepts(schema, len(concepts.names))
    class_weights = read("class_weights", np.float64, by_class, 0, _LARGEST_WEIGHT)
    if n_classes is None:
        predictions = read_finite(nodes["predictions"], f"{name}.nodes.predictions", by_node)
    else:
        predictions = read("predictions", np.intp, by_node, 0, n_classes - 1)
    return Tree(
        first_child=first_child,
        tests=read_tests(fields["conditions"], f"{name}.conditions", m, sizes, schema),
        n_rows=read("n_rows", np.int64, by_node, 0),
        class_weights=class_weights,
        probabilities=read("probabilities", np.float64, by_class, 0, 1 + 1e-9),
        predictions=predictions,
        forks=forks,
        concepts=concepts,
        is_rule_list=read_typed(fields.get("is_rule_list", False), f"{name}.is_rule_list", bool),
        is_weighted=read_typed(fields.get("is_weighted", False), f"{name}.is_weighted", bool),
    )


def _read_class_counts(value: Any, name: str, tree: Tree) -> NDArray[np.int64]:
    counts = read_array(value, name, np.int64, tree.class_weights.shape, 0, MOST_UNITS)
    require(tree.is_weighted, f"{name} needs is_weighted")
    require(np.array_equal(counts.sum(axis=1), tree.n_rows), f"{name} must add up to each node's n_rows")
    return counts


def read_tree(value: Any, name: str, schema: Schema, n_classes: int | None) -> Tree:
    """A numeric target's `n_classes` is None."""
    needed, optional = (["moments"], ["equations"]) if n_classes is None else ([], ["blending", "class_counts"])
    fields = read_fields(
        value, name, ["nodes", "conditions", *needed], ["forks", "concepts", "is_rule_list", "is_weighted", *optional]
    )
    tree = _read_shape(fields, name, schema, n_classes)
    is_split = tree.first_child >= 0
    if n_classes is None:
        moments = read_finite(fields["moments"], f"{name}.moments", (tree.n_nodes, 2))
        require(np.all(moments[:, 1] >= 0), f"{name}.moments has a negative standard deviation")
        tree = replace(tree, moments=moments)
        if "equations" in fields:
            tree = replace(tree, equations=read_equations(fields["equations"], f"{name}.equations", is_split, schema))
    elif "blending" in fields:
        tree = replace(tree, blending=read_blending(fields["blending"], f"{name}.blending", tree, n_classes))
    if "class_counts" in fields:
        tree = replace(tree, class_counts=_read_class_counts(fields["class_counts"], f"{name}.class_counts", tree))
    if tree.forks is not None:
        check_forks(tree, tree.forks, f"{name}.forks", schema)
    if tree.is_rule_list:
        is_binary = tree.forks is None or np.all(tree.forks.kinds == Fork.YES_NO)
        require(is_binary and not is_split[tree.first_child[is_split]].any(), f"{name} is not a list of rules")
    return tree
