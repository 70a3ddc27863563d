"""What a checklist prints below its rule."""

from typing import Any

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import one_line
from fasttree.model.risk_table import RiskTable


def describe_checklist(model: Any, fitted: FittedModel) -> list[str]:
    """Blocks of text."""
    return ["\n".join(_describe_risks(model.risk_table_, fitted))] if fitted.tree.n_conditions else []


def _describe_risks(table: RiskTable, fitted: FittedModel) -> list[str]:
    width = max(len(f"{table.n_rows.max():,}"), len("rows"))
    lines = [f"met  {'rows':>{width}}  observed share of {one_line(str(fitted.classes[table.positive]))}"]
    for count, (n_rows, risk) in enumerate(zip(table.n_rows.tolist(), table.risks.tolist(), strict=True)):
        lines.append(f"{count:3}  {n_rows:{width},}  " + (f"{risk:6.1%}" if n_rows else "     -"))
    return lines
