"""A tree as indented text."""

from collections.abc import Sequence
from typing import Any

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import describe_leaf, describe_test


def export_text(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted tree as text, which says exactly what `predict` does.

    A leaf shows its class, its training rows and the probability of that class.
    `feature_names` replaces the names that the model was fitted with, or x0, x1 and so on.
    """
    fitted = FittedModel.of(model, "export_text", feature_names)
    lines = []
    pending = [(0, "", "")]  # a node, what stands before its first line, and what before its others
    while pending:
        node, lead, margin = pending.pop()
        if not (children := fitted.children(node)):
            lines.append(lead + describe_leaf(fitted, node))
            continue
        first, *others = describe_test(fitted.test(node), fitted.schema)
        lines += [lead + first, *(margin + line for line in others)]
        pending += [
            (children[1], f"{margin}└─ no:  ", f"{margin}        "),
            (children[0], f"{margin}├─ yes: ", f"{margin}│       "),
        ]
    return "\n".join(lines)
