"""One "at least m of these n" rule for two classes."""

from typing import Any

import numpy as np
import pandas as pd

from fasttree.growth.builder import Builder
from fasttree.growth.checklist_fitter import ChecklistFitter
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.learners import checks
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.node_tests import Condition
from fasttree.model.tree import Tree

DEFAULT_MOST_CONDITIONS = 12
MOST_CONDITIONS = 64


class ChecklistClassifier(TreeClassifier):
    """One rule, "at least m of these n conditions", that detects one of two classes. After Spackman's CRLS.

    The rule makes the fewest errors on the training rows, and among those has the fewest conditions.
    On a small problem every rule is tried, and on a large one the search sees a sample of each class.

    Parameters
    ----------
    max_conditions : int or None, default=None
        The most conditions, up to 64. With None, up to 12 are kept, as far as they explain more than chance would.
    min_sensitivity, min_specificity : float or None, default=None
        The least share of the positive rows, and of the others, that the rule must get right in training.
        Under a floor, `predict` follows the rule even where `predict_proba` favours the other class.
    pos_label : label or None, default=None
        The class to detect. With None, it is the later of the two in `classes_`.
    class_weight, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        max_conditions: int | None = None,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        pos_label: Any = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_conditions = max_conditions
        self.min_sensitivity = min_sensitivity
        self.min_specificity = min_specificity
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def risk_table(self) -> pd.DataFrame:
        """For each number of conditions met: the training rows, and the observed share of the positive class."""
        self._fitted_tree()
        table = self.risk_table_
        risks = np.where(table.n_rows > 0, table.risks, np.nan)
        return pd.DataFrame({"n_met": np.arange(len(risks)), "n_rows": table.n_rows, "risk": risks})

    def _learn(self, training: Training) -> Tree:
        limit = checks.check_limit("max_conditions", self.max_conditions, 1, MOST_CONDITIONS)
        shares = [checks.check_share(name, getattr(self, name)) for name in ("min_specificity", "min_sensitivity")]
        rows, positive = training.targets.rows, self._find_positive(training.targets.classes.tolist())
        scoring = Scoring.of(training.targets, 1)
        builder = Builder.prepare(training.table, rows, 255, scoring, SearchSettings(), training.workers, seed=0)
        fitter = ChecklistFitter(builder, rows, positive, np.array(shares))
        rules: list[list[Condition]] = []
        if np.count_nonzero(rows.totals) == 2:
            rules = fitter.search(limit or DEFAULT_MOST_CONDITIONS, limit is not None, training.report)
        tree, self.risk_table_ = fitter.choose(rules, pays_for_conditions=limit is None)
        return tree

    def _find_positive(self, classes: list[Any]) -> int:
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported, but y has {len(classes)} classes.")
        if self.pos_label is not None and self.pos_label not in classes:
            raise ValueError(f"pos_label is {self.pos_label!r}, which is not one of the classes {classes}.")
        return len(classes) - 1 if self.pos_label is None else classes.index(self.pos_label)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
