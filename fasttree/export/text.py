"""A tree as indented text."""

from collections.abc import Sequence
from typing import Any

from fasttree.export.checklist import describe_checklist
from fasttree.export.fitted import FittedModel
from fasttree.export.outcomes import Outcomes
from fasttree.export.rules import describe_rules
from fasttree.export.wording import describe_answers, describe_question
from fasttree.model.branching import Fork


def _draw_tree(fitted: FittedModel, outcomes: Outcomes) -> str:
    lines = []
    pending = [(0, "", "")]  # a node, what stands before its first line, and what before its others
    while pending:
        node, lead, margin = pending.pop()
        answers = describe_answers(fitted, node)
        first, *others = describe_question(fitted, node) if answers else outcomes.leaf(node)
        if len(lead) != len(margin) and (answers or others):
            lines += [lead.rstrip(), margin + first]  # a long answer would push the whole subtree to the right
        else:
            lines.append(lead + first)
        lines += [margin + line for line in others]
        width = 5 if fitted.fork(node) == Fork.YES_NO else 3
        for position, (child, answer) in enumerate(reversed(answers.items())):
            joint, rail = ("├─ ", "│  ") if position else ("└─ ", "   ")
            pending.append((child, f"{margin}{joint}{f'{answer}: ':<{width}}", margin + rail + " " * width))
    return "\n".join(lines)


def export_text(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """A fitted model as text, which says exactly what `predict` does. A rule list is printed as rules.

    A leaf shows its class, number or equation, and then its training rows as they are, whatever `class_weight` is.
    A probability or number that differs from what those rows show is marked as an estimate.
    A checklist adds its risk table.
    `feature_names` replaces the names that the model was fitted with, or x0, x1 and so on.
    """
    fitted = FittedModel.of(model, "export_text", feature_names)
    if fitted.tree.is_rule_list:
        return describe_rules(fitted)
    outcomes = Outcomes(fitted)
    blocks = [_draw_tree(fitted, outcomes)]
    if hasattr(model, "risk_table_"):
        blocks += describe_checklist(model, fitted)
    return outcomes.frame(blocks)
