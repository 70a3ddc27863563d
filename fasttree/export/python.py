"""A model as one Python function."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fasttree.data.schema import Kind
from fasttree.export.fitted import Branch, FittedModel
from fasttree.export.logic import Quorum, listed_codes
from fasttree.export.python_rows import Row, literal, number
from fasttree.export.wording import describe_threshold
from fasttree.model.branching import CLASS_TIE, Blending, Fork
from fasttree.model.equations import Term
from fasttree.model.node_tests import Condition

_HEAD = '''\
def predict(row):
    """The {result} of one row, whose values are looked up by {lookup}."""'''

_CHOOSE_CLASS = """\
sums = dict.fromkeys([{classes}], 0.0)
for share, probabilities in reached:
    for label, probability in probabilities.items():
        sums[label] += share * probability
least = max(sums.values()) - {tie}
return next(label for label in sums if sums[label] >= least)"""


def _indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)


class _Writer:
    def __init__(self, model: FittedModel) -> None:
        self._model, self._row = model, Row(model)

    def _concept(self, column: int) -> str:
        return f"concept_{column - self._model.inputs.n_columns + 1}"

    def _condition(self, condition: Condition) -> tuple[str, str]:
        """The code, and a comment if it needs one."""
        schema, column = self._model.schema, condition.column
        value = self._concept(column) if column in self._model.concepts else self._row.value(column)
        if condition.codes is not None:
            listed = self._row.labels(column, listed_codes(condition, schema.categories[column]))
            return f"{value} {'not in' if condition.with_missing else 'in'} {listed}", ""
        # NaN fails every comparison, so it passes the opposite one under `not`.
        operator = ">" if condition.negated != condition.with_missing else "<="
        code = f"{'not ' * condition.with_missing}{value} {operator} {number(condition.threshold)}"
        is_time = schema.kind(column) not in (Kind.NUMBER, Kind.BOOLEAN) and math.isfinite(condition.threshold)
        return code, f"  # {describe_threshold(condition.threshold, schema.kind(column))}" if is_time else ""

    def _joined(self, test: Quorum, joint: str) -> list[str]:
        conditions = enumerate(map(self._condition, test.conditions))
        return [f"    {f'{joint} ' if i else ''}({code}){comment}" for i, (code, comment) in conditions]

    def _test(self, before: str, test: Quorum, after: str = "") -> list[str]:
        if test.constant is not None:
            return [f"{before}{test.constant}{after}"]
        if len(test.conditions) == 1:
            code, comment = self._condition(test.conditions[0])
            return [f"{before}{code}{after}{comment}"]
        joint = "or" if test.m == 1 else "and" if test.is_all else "+"
        return [f"{before}(", *self._joined(test, joint), f") >= {test.m}{after}" if joint == "+" else f"){after}"]

    def _term(self, term: Term) -> str:
        code = self._row.value(term.column)
        if term.codes is not None:
            code += f" in {self._row.labels(term.column, filter(None, term.codes))}"
        return self._row.unless_missing(term.column, code, term.fill)

    def _leaf(self, node: int) -> Iterator[str]:
        prediction, terms = self._model.prediction(node), self._model.terms(node)
        constant = repr(prediction).replace("inf", "1e999") if self._model.is_numeric else literal(prediction)
        if terms:
            yield f"total = {constant}"
        for coefficient, term in terms:
            shared = self._model.shared_terms.get(term)
            yield f"total += {number(coefficient)} * {f'term_{shared}' if shared else f'({self._term(term)})'}"
        yield f"return {'total' if terms else constant}"

    def _subtree(self, node: int) -> Iterator[str]:
        (cases, last), counted = self._model.cases(node), None
        for test, child in cases:
            if test.most is None:
                yield from self._test("if ", test, ":")
            else:
                if test.conditions is not counted:
                    yield from ["count = (", *self._joined(test, "+"), ")"]
                    counted = test.conditions
                yield f"if count == {test.m}:" if test.m == test.most else f"if {test.m} <= count <= {test.most}:"
            yield from _indent(self._subtree(child))
        yield from self._leaf(last)

    def _factors(self, test: Quorum) -> Iterator[str]:
        for condition, share in zip(test.conditions, test.shares or (), strict=True):
            code, comment = self._condition(condition)
            yield f"({self._row.unless_missing(condition.column, code, share)}){comment}"

    def _share_out(self, node: int, branches: list[Branch], level: int) -> Iterator[str]:
        """Deal with all but the last branch, and leave that one's share in this level's variable."""
        share, part = f"share_{level}", f"share_{level + 1}"
        *others, (last_test, last) = branches
        if self._model.fork(node) != Fork.YES_NO:
            for test, child in others:
                yield f"{part} = {share} * {next(self._factors(test))}"
                yield from self._blend(child, level + 1)
            yield f"{share} *= {next(self._factors(last_test))}"
            return
        factors, other = self._factors(self._model.test(node)), others[0][1]
        yield f"passes = {next(factors, 1)}"
        yield from (f"passes *= {factor}" for factor in factors)
        yes, no = (part, share) if other < last else (share, part)
        yield f"{yes}, {no} = {share} * passes, {share} * (1 - passes)"
        yield from self._blend(other, level + 1)

    def _blend(self, node: int, level: int) -> Iterator[str]:
        model = self._model
        while branches := model.branches(node):
            branches = model.largest_last(branches)
            yield f"if share_{level}:"
            yield from _indent(self._share_out(node, branches, level))
            node = branches[-1][1]
        shares = model.tree.probabilities[node]
        listed = ", ".join(f"{literal(model.classes[k])}: {number(float(shares[k]))}" for k in shares.nonzero()[0])
        yield f"if share_{level}:"
        yield f"    reached.append((share_{level}, {{{listed}}}))"

    def _blended_tree(self, blending: Blending) -> Iterator[str]:
        yield "# A missing value sends a share of the row down each branch, and the leaves' probabilities are mixed."
        yield "reached, share_1 = [], 1.0"
        yield from self._blend(0, 1)
        classes = ", ".join(literal(self._model.classes[k]) for k in blending.class_order)
        yield from _CHOOSE_CLASS.format(classes=classes, tie=CLASS_TIE).split("\n")

    def body(self) -> Iterator[str]:
        model, blending = self._model, self._model.tree.blending
        yield from self._row.read()
        if model.term_uses or model.blends:
            yield from self._row.find_missing()
        for column, test in model.concepts.items():
            yield f"# {literal(model.schema.name(column))}"
            yield from self._test(f"{self._concept(column)} = ", test)
        yield from (f"term_{shared} = {self._term(term)}" for term, shared in model.shared_terms.items())
        yield from self._blended_tree(blending) if blending is not None and model.blends else self._subtree(0)


def export_python(model: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """The source of a function `predict(row)`, which imports nothing and gives the class or number that the model does.

    `row` is a dict or anything else indexed by column name, or by position if the model has no names.
    """
    fitted = FittedModel.of(model, "export_python", feature_names)
    lookup = "position" if fitted.inputs.names is None else "column name"
    head = _HEAD.format(result="prediction" if fitted.is_numeric else "class", lookup=lookup)
    return "\n".join([head, *_indent(_Writer(fitted).body()), ""])
