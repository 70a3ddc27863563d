"""In words: what a leaf predicts, and what a reader must know beside the tests."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind
from fasttree.export.fitted import FittedModel
from fasttree.export.statistics import statistics_of
from fasttree.export.wording import (
    describe_as_premise,
    describe_class,
    describe_label,
    describe_number,
    describe_roughly,
    describe_set,
    describe_share,
    describe_threshold,
    one_line,
)
from fasttree.model.branching import CLASS_TIE
from fasttree.model.equations import Term

MICROSECONDS_A_DAY = 86_400_000_000
_TIMES = (Kind.DATE, Kind.ZONED_DATE, Kind.DURATION)

_FIRST_MATCH = "The first rule that a row meets decides."
_FRACTIONAL_ROWS = "Training rows with missing values were shared in the same way, so counts of rows are rounded."
_ORACLE = "Rates are those of the black box's answers for the real rows. Estimates count drawn rows too."
_TREE_BLEND = [
    "A missing or unseen value is shared among the branches, as [if missing] says.",
    'The share that takes "yes" is the product over the conditions of 1 (met), 0 (not met) or that share.',
    "Add up the leaves' probabilities (1 for a class alone), each times the share of the row that reaches it.",
]
_RULE_SHARE = [
    "A row with a missing or unseen value may meet a rule in part.",
    "That part is the product over the rule's lines of 1 (met), 0 (not met) or the [if missing] share.",
]
_RULES_BLEND = [
    *_RULE_SHARE,
    '"not all of" is 1 less such a product, and "in group" is the part that meets the group.',
    "Add up the rules' probabilities (1 for a class alone), each times the part that meets it.",
]
_LIST_BLEND = [
    *_RULE_SHARE,
    "Each rule in turn takes that part of what is left of the row.",
    "Add up the rules' probabilities (1 for a class alone), each times the share that it took.",
]


class Outcomes:
    def __init__(self, model: FittedModel) -> None:
        self._model, self._schema = model, model.schema
        self.statistics = statistics_of(model)

    def probabilities(self, shares: NDArray[np.float64]) -> str:
        classes = self._model.classes
        parts = [f"{describe_label(classes[k])}: {describe_share(float(shares[k]))}" for k in shares.nonzero()[0]]
        return f"[{', '.join(parts)}]"

    def conclusion(self, node: int, aside: str = "") -> list[str]:
        """A class, a number, or a heading and then an equation's terms, indented. `aside` follows the first words."""
        model = self._model
        if not model.is_numeric:
            shares = model.tree.probabilities[node]
            is_mixed = model.blends and np.count_nonzero(shares) > 1
            return [
                describe_class(model.prediction(node)) + aside + (f"  {self.probabilities(shares)}" if is_mixed else "")
            ]
        constant = describe_number(model.prediction(node))
        if not (terms := model.terms(node)):
            return [constant + aside]
        return [f"sum of:{aside}", f"  {constant}", *(f"  {self._addend(*pair)}" for pair in terms)]

    def leaf(self, node: int) -> list[str]:
        return self.conclusion(node, f"  ({self.statistics.of_leaf(node)})")

    def term(self, term: Term, may_name_set: bool = False) -> str:
        name, kind = one_line(self._schema.name(term.column)), self._schema.kind(term.column)
        if term.codes is not None:
            number = self._model.shared_terms.get(term) if may_name_set else None
            return f"[{name} in {f'set {number}' if number else self._set(term)}]"
        return f"microseconds({name})" if kind in _TIMES else f"[{name} is true]" if kind is Kind.BOOLEAN else name

    def _set(self, term: Term) -> str:
        return describe_set(set(term.codes or ()) - {0}, self._schema.categories[term.column])

    def _addend(self, coefficient: float, term: Term) -> str:
        text = f"{'-' if coefficient < 0 else '+'} {describe_number(abs(coefficient))} * {self.term(term, True)}"
        if self._schema.kind(term.column) in _TIMES:
            text += f"  ({describe_roughly(abs(coefficient) * MICROSECONDS_A_DAY)} a day)"
        return text if term.column in self._fills else f"{text}  [if missing: {describe_number(term.fill)}]"

    @cached_property
    def _fills(self) -> dict[int, float]:
        """The columns where one value stands for a missing one in every term. Other terms each state their own."""
        model, equations = self._model, self._model.tree.equations
        if equations is None:
            return {}
        fills = {c: equations.fills[c] for c in model.tree.used_columns().tolist() if c in equations.fills}
        fills |= {term.column: term.fill for term in model.term_uses if term.codes is None}
        for term in model.term_uses:
            fill = fills.get(term.column)
            if fill is not None and term.fill != (fill if term.codes is None else fill in term.codes):
                del fills[term.column]
        return dict(sorted(fills.items()))

    def _describe_fill(self, column: int, fill: float) -> str:
        kind = self._schema.kind(column)
        if kind is Kind.CATEGORY:
            return describe_label(self._schema.categories[column].labels[int(fill) - 1]) if fill else "no category"
        is_time = kind in _TIMES and math.isfinite(fill)
        return describe_number(fill) + (f" microseconds  ({describe_threshold(fill, kind)})" if is_time else "")

    def _equation_notes(self) -> list[str]:
        model, schema = self._model, self._schema
        kinds, notes = {schema.kind(term.column) for term in model.term_uses}, []
        if kinds & {Kind.BOOLEAN, Kind.CATEGORY}:
            notes.append("A condition in square brackets is 1 if it holds, and 0 if not.")
        if kinds & {Kind.DATE, Kind.ZONED_DATE}:
            notes.append(f"A date's microseconds count from 1970-01-01{' UTC' * (Kind.ZONED_DATE in kinds)}.")
        notes += [f"Set {number} is {self._set(term)}" for term, number in model.shared_terms.items()]
        if self._fills:
            notes.append("A missing or unseen value is filled in with:")
            notes += [f"  {one_line(schema.name(c))}: {self._describe_fill(c, v)}" for c, v in self._fills.items()]
        return notes

    def notes(self, as_rules: bool = False) -> list[str]:
        tree = self._model.tree
        notes = [_FIRST_MATCH] if tree.is_rule_list and tree.n_nodes > 1 else []
        if tree.blending is not None and self._model.blends:
            order = ", ".join(describe_label(self._model.classes[k]) for k in tree.blending.class_order)
            notes += _LIST_BLEND if tree.is_rule_list else _RULES_BLEND if as_rules else _TREE_BLEND
            notes.append(f"The class is the first within {CLASS_TIE:f} of the highest sum, in the order {order}.")
            if not tree.is_weighted and not np.allclose(tree.class_weights, tree.class_weights.round(), rtol=0):
                notes.append(_FRACTIONAL_ROWS)
        return notes + self._equation_notes() + [_ORACLE] * self._model.imitates_oracle

    def frame(self, blocks: list[str], as_rules: bool = False) -> str:
        """The blocks of a text, after the concepts' definitions and before the notes."""
        definitions = [
            "\n".join([f"Define {one_line(self._schema.name(column))}", *describe_as_premise(test, self._schema)])
            for column, test in self._model.concepts.items()
        ]
        notes = "\n".join(f"# {note}" for note in self.notes(as_rules))
        return "\n\n".join([*definitions, *blocks, *[notes] * bool(notes)])
