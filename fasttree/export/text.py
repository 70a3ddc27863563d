"""A tree as indented text."""

from collections.abc import Sequence
from typing import Any

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import describe_leaf, describe_test, one_line
from fasttree.model.risk_table import RiskTable


def export_text(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted tree as text, which says exactly what `predict` does.

    A leaf shows its class, its training rows and the probability of that class. A checklist adds its risk table.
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
    if hasattr(model, "risk_table_") and fitted.tree.n_conditions:
        lines += ["", *_describe_risks(model.risk_table_, fitted)]
    return "\n".join(lines)


def _describe_risks(table: RiskTable, fitted: FittedModel) -> list[str]:
    width = max(len(f"{table.n_rows.max():,}"), len("rows"))
    lines = [f"met  {'rows':>{width}}  observed share of {one_line(str(fitted.classes[table.positive]))}"]
    for count, (n_rows, risk) in enumerate(zip(table.n_rows.tolist(), table.risks.tolist(), strict=True)):
        lines.append(f"{count:3}  {n_rows:{width},}  " + (f"{risk:6.1%}" if n_rows else "     -"))
    return lines
