"""What ID3, C4.5 and PART share: declared levels and classes count, in their declared order."""

from numbers import Real
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from fasttree.classic.casebook import SplitRules, open_casebook, pessimist_at, with_many_levels
from fasttree.classic.trees import Learning, OrderedTargets
from fasttree.data.sources import Source
from fasttree.data.table import Table, learn_table
from fasttree.data.targets import Targets
from fasttree.data.values import declared_levels
from fasttree.kernels import native
from fasttree.learners import checks
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training


def check_confidence(value: Any) -> native.Pessimist:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"confidence must be a number between 0 and 1, not {value!r}.")
    return pessimist_at(float(value))


def _declared_classes(y: Any) -> pd.Index | None:
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0]
    elif isinstance(y, pd.Categorical):
        y = pd.Series(y)
    elif not isinstance(y, pd.Series | np.ndarray):
        y = nw.from_native(y, series_only=True, pass_through=True)
        y = y.to_pandas() if isinstance(y, nw.Series) else None
    declared = declared_levels(y) if isinstance(y, pd.Series) else None
    return None if declared is None else declared.categories


class ClassicClassifier(TreeClassifier):
    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        targets, declared = super()._read_targets(y, sample_weight, n_rows), _declared_classes(y)
        if declared is None:
            order, n_declared = np.arange(len(targets.classes)), int(np.count_nonzero(np.diff(targets.rows.bounds)))
        else:
            order, n_declared = declared.get_indexer(targets.classes).argsort(kind="stable"), len(declared)
        return OrderedTargets(**vars(targets), class_order=order, n_declared_classes=n_declared)

    def _read_table(self, source: Source, targets: Targets) -> Table:
        copies = targets.rows.copies_by_row(source.shape[0])
        return learn_table(source, self.categorical_features, copies, keeps_levels=True)


def start_as_j48(training: Training, min_samples_leaf: Any, binary_splits: Any) -> Learning:
    table, targets = training.table, training.targets
    assert isinstance(targets, OrderedTargets)
    least = checks.check_least_rows(min_samples_leaf, targets.rows.n_rows)
    rules = SplitRules(least, targets.n_declared_classes, checks.check_flag("binary_splits", binary_splits))
    book = open_casebook(table, targets, with_many_levels(table.schema, targets.rows.n_rows), training.workers)
    return Learning(table, targets, book, rules, training.workers)
