"""A size path and a checklist's risk table as JSON."""

from itertools import pairwise
from typing import Any

import numpy as np

from fasttree.data.schema import Schema
from fasttree.model.risk_table import Rate, RiskTable
from fasttree.model.saved_fields import read_array, read_fields, read_typed, read_whole, require, write_array
from fasttree.model.saved_tree import read_tree, write_tree
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

_RATES = ("sensitivity", "specificity")


def write_size_path(path: SizePath | None, schema: Schema) -> dict[str, Any] | None:
    if path is None:
        return None
    return {
        "trees": [write_tree(tree, schema) for tree in path.trees],
        "accuracies": write_array(path.scores),
        "log_losses": write_array(path.losses),
        "is_held_out": path.is_held_out,
    }


def read_size_path(value: Any, schema: Schema, n_classes: int | None) -> SizePath | None:
    if value is None:
        return None
    fields = read_fields(value, "size_path", ["trees", "accuracies", "log_losses", "is_held_out"])
    listed = read_typed(fields["trees"], "size_path.trees", list)
    trees = tuple(read_tree(tree, f"size_path.trees[{i}]", schema, n_classes) for i, tree in enumerate(listed))
    sizes = [tree.n_conditions for tree in trees]
    require(sizes[:1] == [0] and all(a < b for a, b in pairwise(sizes)), "size_path.trees must grow from one leaf")
    least_score = -np.inf if n_classes is None else 0
    return SizePath(
        trees,
        read_array(fields["accuracies"], "size_path.accuracies", np.float64, (len(trees),), least_score, 1 + 1e-9),
        read_array(fields["log_losses"], "size_path.log_losses", np.float64, (len(trees),), -1e-9),
        read_typed(fields["is_held_out"], "size_path.is_held_out", bool),
    )


def write_risk_table(table: RiskTable) -> dict[str, Any]:
    fields = {"positive": table.positive, "n_rows": write_array(table.n_rows), "risks": write_array(table.risks)}
    if table.n_positive is not None:
        fields["n_positive"] = write_array(table.n_positive)
    return fields | {name: rate._asdict() for name in _RATES if (rate := getattr(table, name)) is not None}


def _read_rate(value: Any, name: str) -> Rate:
    fields = read_fields(value, name, Rate._fields)
    return Rate(*read_array([fields[field] for field in Rate._fields], name, np.float64, None, 0, 1).tolist())


def read_risk_table(value: Any, tree: Tree, n_classes: int) -> RiskTable:
    fields = read_fields(value, "risk_table", ["positive", "n_rows", "risks"], ["n_positive", *_RATES])
    shape = (tree.n_conditions + 1,)
    is_plain = tree.forks is tree.blending is tree.concepts is None
    require(is_plain and tree.n_nodes <= 3, "a checklist has more than one plain test")
    n_rows, n_positive = read_array(fields["n_rows"], "risk_table.n_rows", np.int64, shape, 0), None
    if "n_positive" in fields:
        n_positive = read_array(fields["n_positive"], "risk_table.n_positive", np.int64, shape, 0)
        require((n_positive <= n_rows).all(), "risk_table.n_positive must be at most n_rows")
    return RiskTable(
        read_whole(fields["positive"], "risk_table.positive", 0, n_classes - 1),
        n_rows,
        read_array(fields["risks"], "risk_table.risks", np.float64, shape, 0, 1),
        n_positive,
        **{name: _read_rate(fields[name], f"risk_table.{name}") for name in _RATES if name in fields},
    )
