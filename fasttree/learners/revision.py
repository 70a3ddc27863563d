"""Revising an expert's rules to fit data, after Baffes and Mooney's NEITHER-MofN."""

import warnings
from typing import Any

import numpy as np

from fasttree.construction.literals import Literals
from fasttree.construction.repairs import revise
from fasttree.construction.rule_base import RuleBase, to_tree
from fasttree.construction.rule_reader import RuleReader
from fasttree.data.sampled_copies import find_copies
from fasttree.data.schema import plain_label
from fasttree.data.sources import Source
from fasttree.data.table import Table, match_table
from fasttree.data.targets import Targets
from fasttree.learners import checks
from fasttree.learners.changes import Change, ChangeLog, Recall, describe_repair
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
    max_recall_loss : float or None, default=0.05
        The share of its recall under the written rules that a class may lose, beyond what they caught by chance.
        With None, or with `prune=False`, only errors count.
    class_weight, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    changes_ : ChangeLog
        A list of Change, in the order in which they were made. Its `recalls` has each class's, before and after.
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
        max_recall_loss: float | None = 0.05,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.rules = rules
        self.prune = prune
        self.max_changes = max_changes
        self.max_recall_loss = max_recall_loss
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def changes_(self) -> ChangeLog:
        tree = self._fitted_tree()
        changes = [_read_change(*record) for record in self.change_records_]
        written = {recall.label: recall.before for change in reversed(changes) for recall in change.recalls}
        # Every change alters a recall, but those in a file of format version 1 do not say which.
        is_known = all(change.recalls for change in changes)
        is_right = (tree.first_child < 0)[:, None] & (tree.predictions[:, None] == np.arange(len(self.classes_)))
        right, totals, recalls = (tree.class_weights * is_right).sum(axis=0), tree.class_weights[0], []
        for k in np.flatnonzero(totals):
            label, revised = plain_label(self.classes_[k]), float(right[k] / totals[k])
            recalls.append(Recall(label, written.get(label, revised) if is_known else np.nan, revised))
        return ChangeLog(changes, recalls)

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
        prunes, limit = checks.check_flag("prune", self.prune), checks.check_limit("max_changes", self.max_changes, 0)
        max_loss = checks.check_share("max_recall_loss", self.max_recall_loss)
        table, targets = training.table, training.targets
        base = RuleBase() if self.rules is None else self._read_rules(table, targets)[1]
        pool = Literals(table, targets, training.workers, is_thorough=True)
        evidence = find_copies(table, targets, training.workers).evidence(targets.class_scales) if prunes else None
        is_guarded = self.rules is not None and self.max_recall_loss is not None
        repairs, right = revise(base, pool, evidence, max_loss if is_guarded else None, limit, training.report)
        recalls = np.array(right) / pool.rows.weigh_by_class(pool.rows.valid).clip(1e-300)
        self.change_records_ = []
        for step, repair in enumerate(repairs):
            change = describe_repair(repair, table.schema, targets.classes, recalls[step : step + 2])
            self.change_records_.append([*change[:-1], *map(list, change.recalls)])
        return to_tree(base, table, targets)


def _read_change(kind: str, line: int | None, text: str, fixed: float, broken: float, *recalls: list[Any]) -> Change:
    return Change(kind, line, text, fixed, broken, tuple(Recall(*recall) for recall in recalls))


def revise_rules(
    rules: str, X: Any, y: Any, sample_weight: Any = None, **parameters: Any
) -> tuple[RevisedRulesClassifier, ChangeLog]:
    """Make few changes to an expert's rules, so that they fit the rows. Returns the fitted model and the changes.

    `rules` is text in the form that `export_rules` prints, and the first rule that a row meets decides. Malformed or
    circular rules raise a ValueError that gives the line. Keywords are those of `RevisedRulesClassifier`, such as
    `prune=False` to fit every row, `max_changes` and `max_recall_loss`. Printing the changes shows each class's
    recall before and after.
    """
    if rules is None:
        raise TypeError("rules must be the text of the rules, not None.")
    model = RevisedRulesClassifier(rules, **parameters).fit(X, y, sample_weight)
    return model, model.changes_
