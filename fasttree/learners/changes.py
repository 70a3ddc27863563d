"""Changes to a rule base in words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fasttree.construction.repairs import Repair
from fasttree.construction.rule_base import ClassRule, Group, Part, Reference
from fasttree.data.schema import Schema, plain_label
from fasttree.export.wording import describe_class, describe_condition, describe_quorum, describe_roughly, one_line


class Recall(NamedTuple):
    """The share of a class's training rows that the rules get right."""

    label: Any
    before: float
    after: float

    def __str__(self) -> str:
        before, after = ("unknown" if math.isnan(share) else f"{share:.1%}" for share in (self.before, self.after))
        return f"recall of {describe_class(self.label)}: {before} before, {after} after"


class Change(NamedTuple):
    """One change that revision made. `line` is that of the rule or list in the text, or None if it was not there.

    `kind` is "lower m", "raise m", "add condition", "delete condition", "move condition", "replace condition",
    "add rule", "delete rule" or "change class". `fixed` and `broken` are the weights of the training rows.
    `recalls` has each class whose recall it changed.
    """

    kind: str
    line: int | None
    description: str
    fixed: float
    broken: float
    recalls: tuple[Recall, ...] = ()

    def __str__(self) -> str:
        place = f"Line {self.line}: " if self.line else ""
        fixed, broken = (f"{n:,.0f}" if n >= 100 else describe_roughly(n, 3) for n in (self.fixed, self.broken))
        text = f"{place}{self.description} (fixes {fixed}, breaks {broken})"
        losses = [str(recall) for recall in self.recalls if recall.after < recall.before]
        return _capitalised("; ".join([text, *losses]))


class ChangeLog(list[Change]):
    """The changes in order. `recalls` has every class's recall under the written rules and under the revised ones."""

    def __init__(self, changes: Sequence[Change], recalls: Sequence[Recall]) -> None:
        super().__init__(changes)
        self.recalls = tuple(recalls)

    def describe_recalls(self) -> list[str]:
        return [_capitalised(str(recall)) for recall in self.recalls]

    def __str__(self) -> str:
        changes = [str(change) for change in self] or ["No changes."]
        return "\n".join([*changes, *self.describe_recalls()])


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _describe(part: Part, schema: Schema, is_whole: bool = False) -> str:
    if isinstance(part, Reference):
        return f"{one_line(part.name)} is {str(part.is_true).lower()}"
    if not isinstance(part, Group):
        return describe_condition(part, schema)
    texts: Sequence[str] = [_describe(inner, schema) for inner in part.parts]
    if not texts:
        return "never" if part.m else "always"
    text = " and ".join(texts) if part.m == len(texts) else f"{describe_quorum(part.m, len(texts))}: {', '.join(texts)}"
    return text if is_whole else f"({text})"


def describe_repair(repair: Repair, schema: Schema, classes: NDArray[Any], recalls: NDArray[Any]) -> Change:
    """`recalls` are by class: a row from before the repair, and one from after."""

    def words(item: Any) -> str:
        if isinstance(item, int):
            return describe_class(plain_label(classes[item]))
        if isinstance(item, ClassRule):
            return f'"if {_describe(item.body, schema, True)} then {words(item.label)}"'
        if repair.kind.endswith("rule"):
            return f'"if {_describe(item, schema, True)} then {repair.concept}"'
        return f'"{_describe(item, schema, True)}"'

    verb, (old_m, m, n) = repair.kind.split()[0], repair.thresholds or (0, 0, 0)
    if verb in ("lower", "raise"):
        text = f"{verb} m from {old_m} to {m} of {n}"
    elif verb in ("add", "delete"):
        text = f"{verb} {'the rule ' * repair.kind.endswith('rule')}{words(repair.new or repair.old)}"
        text += f", and ask for {m} of {n}" * bool(n) + " before the others" * (repair.old == 0)
    else:
        subject = "" if verb != "change" else "the class " if repair.line else "the class of an added or default rule "
        text = f"change {subject}{words(repair.old)} to {words(repair.new)}"
    if repair.line is None and verb != "change" and repair.kind != "add rule":
        text = f"in an added rule, {text}"
    changed = [
        Recall(plain_label(classes[k]), *recalls[:, k].tolist()) for k in (recalls[0] != recalls[1]).nonzero()[0]
    ]
    return Change(repair.kind, repair.line, text, float(repair.fixed), float(repair.broken), tuple(changed))
