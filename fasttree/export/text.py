"""A tree as indented text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fasttree.data.schema import plain_label
from fasttree.export.wording import describe_condition, describe_quorum, one_line
from fasttree.model.tree import Tree


def export_text(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted tree as text, which says exactly what `predict` does.

    A leaf shows its class, its training rows and the probability of that class.
    `feature_names` replaces the names that the model was fitted with, or x0, x1 and so on.
    """
    check_is_fitted(model)
    tree = getattr(model, "tree_", None)
    if not isinstance(tree, Tree):
        raise TypeError(f"export_text takes a fitted fasttree model, not a {type(model).__name__}.")
    schema = model.schema_
    if feature_names is not None:
        if len(feature_names) != schema.n_columns:
            raise ValueError(f"feature_names has {len(feature_names)} names for {schema.n_columns} columns.")
        schema = replace(schema, names=tuple(feature_names))
    lines = []
    pending = [(0, "", "")]  # a node, what stands before its first line, and what before its others
    while pending:
        node, lead, margin = pending.pop()
        yes = int(tree.first_child[node])
        if yes < 0:
            best, n_rows = tree.predictions[node], tree.n_rows[node]
            label = one_line(str(plain_label(model.classes_[best])))
            rows = "1 row" if n_rows == 1 else f"{n_rows:,} rows"
            lines.append(f"{lead}{label}  ({rows}, {tree.probabilities[node, best]:.0%})")
            continue
        conditions = [describe_condition(condition, schema) for condition in tree.tests.conditions_of(node)]
        if len(conditions) == 1:
            lines.append(lead + conditions[0])
        else:
            lines.append(f"{lead}{describe_quorum(int(tree.tests.m[node]), len(conditions))}:")
            lines += [f"{margin}  {condition}" for condition in conditions]
        pending += [
            (yes + 1, f"{margin}└─ no:  ", f"{margin}        "),
            (yes, f"{margin}├─ yes: ", f"{margin}│       "),
        ]
    return "\n".join(lines)
