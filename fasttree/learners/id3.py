"""ID3 (Quinlan 1986)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.classic.casebook import SplitRules, open_casebook
from fasttree.classic.trees import Learning, OrderedTargets
from fasttree.data.schema import Kind
from fasttree.data.sources import Source
from fasttree.data.table import Table, learn_table
from fasttree.data.targets import Targets
from fasttree.data.values import MANY_CATEGORIES
from fasttree.kernels.workers import count_threads
from fasttree.learners import checks
from fasttree.learners.classic_classifier import ClassicClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


def _check_whole(table: Table, column: int, rows: NDArray[np.int32]) -> None:
    held = f"a {table.schema.kind(column)} in each row"
    if table.schema.kind(column) in (Kind.NUMBER, Kind.BOOLEAN):
        values = np.empty(0) if table.holds_integers[column] else table.columns.take(rows, column, column + 1)[0]
        others = values[(values > np.floor(values)) | np.isinf(values)]
        if not len(others):
            return
        held = f"{others[0]:g}"
    raise ValueError(
        f"Column {table.schema.name(column)!r} holds {held}, but ID3 takes only categories and whole numbers. "
        "Use C45Classifier, or name the column in categorical_features."
    )


def _identifiers(table: Table, targets: Targets) -> list[int]:
    """The columns of many levels in which no two rows agree. They fit any classes, and say nothing of new rows."""
    found = []
    for column, categories in table.schema.categories.items():
        if len(categories.labels) > MANY_CATEGORIES:
            codes = table.columns.take(targets.rows.order, column, column + 1)[0].astype(np.intp)
            if np.bincount(codes, targets.rows.repeats)[1:].max(initial=0) <= 1:
                found.append(column)
    return found


class ID3Classifier(ClassicClassifier):
    """Quinlan's ID3: an unpruned tree with a branch for each level of a category.

    Whole numbers and Booleans are taken as categories. For other numbers, use `C45Classifier`.
    A missing value has its own branch where training rows lacked one, and elsewhere follows the heaviest.

    Parameters
    ----------
    criterion : {"entropy", "gain_ratio"}, default="entropy"
        Information gain, or the best gain ratio among the columns of at least average gain.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.criterion = criterion
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def is_unclassified(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row reaches a leaf that no training row did. `predict` gives such rows the parent's class."""
        return self._look_up(X, self._fitted_tree().n_rows == 0)

    def _read_table(self, source: Source, targets: Targets) -> Table:
        table = super()._read_table(source, targets)
        others = [column for column in range(source.shape[1]) if column not in table.schema.categories]
        for column in others:
            _check_whole(table, column, targets.rows.order)
        copies = targets.rows.copies_by_row(source.shape[0])
        return learn_table(source, range(source.shape[1]), copies, keeps_levels=True) if others else table

    def _learn(self, training: Training) -> Tree:
        table, targets, workers = training.table, training.targets, training.workers
        assert isinstance(targets, OrderedTargets)
        uses_ratio = checks.check_choice("criterion", self.criterion, ("entropy", "gain_ratio")) == "gain_ratio"
        rules = SplitRules(0, targets.n_declared_classes, uses_ratio=uses_ratio, shares_missing=False)
        book = open_casebook(table, targets, _identifiers(table, targets), workers)
        return Learning(table, targets, book, rules, workers).grow_tree(None, False, count_threads(self.n_jobs))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
