"""One "at least m of these n" rule for two classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fasttree.data.effective_rows import EffectiveRows
from fasttree.data.targets import Targets, read_targets
from fasttree.data.weights import find_class_scales, stated_factors
from fasttree.growth.builder import Builder
from fasttree.growth.checklist_fitter import ChecklistFitter
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.learners import checks
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree

MAX_CONDITIONS = 64


class ChecklistClassifier(TreeClassifier):
    """One rule, "at least m of these n conditions", that detects one of two classes. After Spackman's CRLS.

    Of the rules that the evidence supports, it makes the fewest training errors, and then has the fewest conditions.
    On a small problem every rule is tried, and on a large one the search sees a sample of each class.

    Parameters
    ----------
    max_conditions : int or None, default=None
        The most conditions, up to 64. None means 12. They are kept as far as they explain more than chance would,
        and more readily where there is a cap, no floor, and a problem so small that every rule is tried.
    min_sensitivity, min_specificity : float or None, default=None
        The least share of the positive rows, and of the others, that the rule should get right on new rows.
        With too few rows to be sure of that, the rule is the safest found, and `export_text` gives its bound.
        Under a floor, `predict` follows the rule even where `predict_proba` favours the other class.
    pos_label : label or None, default=None
        The class to detect. With None, it is the later of the two in `classes_`.
        A floor needs it, unless the classes are 0 and 1, -1 and 1, or Booleans.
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
        """For each number of conditions met: the training rows, and the positive class's share of them.

        `class_weight` changes neither. The share is by `sample_weight`, if there was one.
        """
        self._fitted_tree()
        table = self.risk_table_
        risks = np.where(table.n_rows > 0, table.risks, np.nan)
        return pd.DataFrame({"n_met": np.arange(len(risks)), "n_rows": table.n_rows, "risk": risks})

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        """A class that weighs nothing keeps its rows, which the floors and the risk table count."""
        targets = read_targets(y, sample_weight, None, n_rows)
        if self.class_weight is None:
            return targets
        if not (stated_factors(self.class_weight, targets.classes) * targets.rows.totals).any():
            raise ValueError("Every row's weight is zero: check sample_weight and class_weight.")
        rows = targets.rows
        scales = find_class_scales(self.class_weight, targets.classes, rows.totals, rows.squared_units)
        return replace(targets, class_scales=scales)

    def _learn(self, training: Training) -> Tree:
        limit = checks.check_limit("max_conditions", self.max_conditions, 1, MAX_CONDITIONS)
        floors = [checks.check_share(name, getattr(self, name)) for name in ("min_specificity", "min_sensitivity")]
        table, targets, workers = training.table, training.targets, training.workers
        positive = self._find_positive(targets.classes.tolist(), has_floor=any(floors))
        if any(floors) and np.count_nonzero(targets.rows.totals) < 2:
            raise ValueError("min_sensitivity and min_specificity need rows of two classes, but y has one class.")
        builder = Builder.prepare(table, targets.rows, 255, Scoring.of(targets, 1), SearchSettings(), workers, seed=0)
        effective = EffectiveRows.of(table, targets, workers)
        fitter = ChecklistFitter(builder, targets.rows, effective, positive, np.array(floors))
        tree, self.risk_table_ = fitter.fit(limit, training.report)
        return tree

    def _find_positive(self, classes: list[Any], has_floor: bool) -> int:
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported, but y has {len(classes)} classes.")
        if self.pos_label is None:
            if has_floor and not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
                raise ValueError(
                    f"With min_sensitivity or min_specificity, say which of the classes {classes} is to be detected: "
                    "set pos_label (--pos-label in the shell)."
                )
            return len(classes) - 1
        if self.pos_label not in classes:
            raise ValueError(f"pos_label is {self.pos_label!r}, which is not one of the classes {classes}.")
        return classes.index(self.pos_label)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
