"""Revising an expert's rules to fit data, after Baffes and Mooney's NEITHER-MofN."""

import warnings
from typing import Any

import numpy as np

from fasttree.construction.literals import Literals
from fasttree.construction.repairs import revise
from fasttree.construction.rule_base import RuleBase, to_tree
from fasttree.construction.rule_reader import RuleReader
from fasttree.data.schema import plain_label
from fasttree.data.sources import Source
from fasttree.data.table import Table, match_table
from fasttree.data.targets import Targets
from fasttree.learners import checks
from fasttree.learners.changes import Change, describe_repair
from fasttree.learners.rule_classifier import RuleListClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class RevisedRulesClassifier(RuleListClassifier):
    """An expert's rules, with few changes that make them fit the data. `revise_rules` makes and fits one.

    Parameters
    ----------
    rules : str or None, default=None
        The text of the rules, as `export_rules` prints it. With None, every rule is learned.
    prune : bool, default=True
        Make only changes that explain more than chance would. With False, go on while any change lowers the error.
    max_changes : int or None, default=None
        With 0, the model is the rules as they were written.
    class_weight, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    changes_ : list of Change
        In the order in which they were made.
    n_rules_, n_conditions_ : int
        The revised size. The default rule counts as a rule.
    """

    _saved_attributes = ("change_records_",)
    change_records_: list[list[Any]]

    def __init__(
        self,
        rules: str | None = None,
        *,
        prune: bool = True,
        max_changes: int | None = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.rules = rules
        self.prune = prune
        self.max_changes = max_changes
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def changes_(self) -> list[Change]:
        self._fitted_tree()
        return [Change(*record) for record in self.change_records_]

    def _read_rules(self, table: Table, targets: Targets) -> tuple[RuleReader, RuleBase]:
        if not isinstance(self.rules, str):
            raise TypeError(f"rules must be the text of the rules, not a {type(self.rules).__name__}.")
        reader = RuleReader(self.rules, table, [plain_label(label) for label in targets.classes])
        return reader, reader.read()

    def _read_table(self, source: Source, targets: Targets) -> Table:
        """With a code for each category that the rules name, so that it keeps its meaning on new rows."""
        table = super()._read_table(source, targets)
        if self.rules is None or not (conditions := self._read_rules(table, targets)[0].conditions).added_labels:
            return table
        schema, rows = conditions.widened_schema(), targets.rows.order
        table = match_table(source, schema, np.arange(schema.n_columns), type(self).__name__)
        for column, added in conditions.added_labels.items():
            counts = np.bincount(table.columns.take(rows, column, column + 1)[0].astype(np.intp))
            for code, (label, line) in enumerate(added.items(), len(schema.categories[column].labels) - len(added) + 1):
                if not counts[code : code + 1].any():
                    message = f"Line {line} of the rules: no row has {label!r} in {schema.name(column)!r}."
                    warnings.warn(message, stacklevel=3)
        return table

    def _learn(self, training: Training) -> Tree:
        prunes, most = checks.check_flag("prune", self.prune), checks.check_limit("max_changes", self.max_changes, 0)
        table, targets = training.table, training.targets
        base = RuleBase() if self.rules is None else self._read_rules(table, targets)[1]
        pool = Literals(table, targets, training.workers, is_thorough=True)
        repairs = revise(base, pool, prunes, most, training.report)
        self.change_records_ = [list(describe_repair(repair, table.schema, targets.classes)) for repair in repairs]
        return to_tree(base, table, targets)


def revise_rules(
    rules: str, X: Any, y: Any, sample_weight: Any = None, **parameters: Any
) -> tuple[RevisedRulesClassifier, list[Change]]:
    """Make few changes to an expert's rules, so that they fit the rows. Returns the fitted model and the changes.

    `rules` is text in the form that `export_rules` prints, and the first rule that a row meets decides. Malformed or
    circular rules raise a ValueError that gives the line. Keywords are those of `RevisedRulesClassifier`, such as
    `prune=False` to fit every row, and `max_changes`.
    """
    if rules is None:
        raise TypeError("rules must be the text of the rules, not None.")
    model = RevisedRulesClassifier(rules, **parameters).fit(X, y, sample_weight)
    return model, model.changes_
