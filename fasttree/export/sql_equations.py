"""A leaf's number or equation in SQL, with the very roundings that `predict` makes."""

from collections import Counter

from fasttree.export.fitted import FEW_LABELS, FittedModel
from fasttree.export.sql_rows import Row, one_or_zero
from fasttree.model.equations import Term


class Sums:
    def __init__(self, model: FittedModel, row: Row) -> None:
        self._model, self._row, self._dialect = model, row, row.dialect
        # A long list of labels is written once, so that the size is not the product of the terms and the labels.
        self._members = {term: self._named(self._among(term), term.column, "in") for term in model.shared_terms}
        self._known: dict[int, str] = {}
        uses: Counter[int] = Counter()
        for term, n_uses in model.term_uses.items():
            uses[term.column] += n_uses if term.codes is not None and term.fill else 0
        for column, n_uses in uses.items():
            if n_uses > 1 and len(model.schema.categories[column].labels) > FEW_LABELS:
                self._known[column] = self._named(row.is_known(column), column, "known")

    def _named(self, condition: str, column: int, hint: str) -> str:
        return f"{self._row.name(one_or_zero(condition), f'{self._model.schema.name(column)} {hint}')} = 1"

    def _among(self, term: Term) -> str:
        return self._row.among(term.column, filter(None, term.codes or ()))

    def _addend(self, coefficient: float, term: Term) -> str:
        real = self._dialect.real
        if term.codes is None:
            value = self._dialect.factor(self._row.amount(term.column), coefficient)
            if term.fill and not coefficient * term.fill:
                return f"COALESCE({real(coefficient)} * {value}, 0)"
            return f"{real(coefficient)} * COALESCE({value}, {real(term.fill)})"
        member = f"CASE WHEN {self._members.get(term) or self._among(term)} THEN {real(coefficient)}"
        if not term.fill:
            return f"{member} ELSE 0 END"
        known = self._known.get(term.column) or self._row.is_known(term.column)
        return f"{member} WHEN {known} THEN 0 ELSE {real(coefficient * term.fill)} END"

    def leaf(self, node: int, margin: str) -> str:
        constant = self._dialect.double(self._model.prediction(node))
        addends = [constant, *(self._addend(*pair) for pair in self._model.terms(node))]
        return self._dialect.add_in_turn(addends, f"\n{margin}  ", self._row.prefix)
