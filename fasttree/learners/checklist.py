"""One "at least m of these n" rule for two classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import find_candidates
from fasttree.growth.checklist_search import ChecklistSearch, weigh_in_strands
from fasttree.growth.counting import Counter
from fasttree.growth.losses import loss_for
from fasttree.growth.pruning import LEAST_SAVED_BITS, compress
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, charge_for
from fasttree.learners import checks
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.risk_table import RiskTable
from fasttree.model.tree import Tree

DEFAULT_MOST_CONDITIONS = 12
MOST_CONDITIONS = 64
MOST_MATRIX_BITS = 2**31


class ChecklistClassifier(TreeClassifier):
    """One rule, "at least m of these n conditions", that detects one of two classes. After Spackman's CRLS.

    The rule makes the fewest errors on the training rows, and among those has the fewest conditions.
    On a small problem every rule is tried.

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
        fitter = _Fitter(builder, rows, positive, np.array(shares))
        rules: list[list[Condition]] = []
        if np.count_nonzero(rows.totals) == 2:
            rules = fitter.search(limit or DEFAULT_MOST_CONDITIONS, limit is not None, training)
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


class _Fitter:
    def __init__(self, builder: Builder, rows: RowSet, positive: int, least_shares: NDArray[np.float64]) -> None:
        self._builder, self._rows, self._positive = builder, rows, positive
        self._scales = builder.chooser.scoring.class_scales
        self._sides = [len(self._scales) - 1 - positive, positive]
        self._floors = np.ceil(least_shares * rows.totals[self._sides] * (1 - 1e-12))

    def search(self, most_conditions: int, is_thorough: bool, training: Training) -> list[list[Condition]]:
        builder, strands = self._builder, weigh_in_strands(self._rows, self._positive)
        # Effort follows the repeats, so that weights give the rule that repeated rows do.
        n_bits = self._rows.n_rows if self._rows.has_repeats else sum(map(len, strands[0]))
        counter, root = Counter.over(builder.binned, [self._rows], builder.workers)
        histograms = counter.count_each(root, int(builder.bins.offsets[-1]))[0, self._sides]
        candidates = find_candidates(histograms, builder.bins, max(MOST_MATRIX_BITS // n_bits, 64))
        if not candidates.conditions:
            return []
        costs = self._scales[self._sides] / self._scales.max()
        search = ChecklistSearch(builder, candidates, strands, n_bits, costs, self._floors)
        found = search.best_of_each_size(most_conditions, is_thorough, training.report)
        return [[candidates.literal(number) for number in literals] for literals in found]

    def choose(self, rules: list[list[Condition]], pays_for_conditions: bool) -> tuple[Tree, RiskTable]:
        """Set each rule's m on exact counts, and take the best rule. One with no conditions calls every row alike."""
        options = []
        for conditions in [[], *rules]:
            rows_reaching, reaching = self._count_reaching(conditions)
            wrong = np.column_stack([reaching[:, 0], reaching[0, 1] - reaching[:, 1]])
            errors = (wrong * self._scales[self._sides]).sum(axis=1)
            errors[(reaching[0] - wrong < self._floors).any(axis=1)] = np.inf
            errors[[0, -1] if conditions else []] = np.inf
            m = int(errors.argmin())
            if np.isfinite(errors[m]):
                tree = self._to_tree(conditions, m)
                options.append((float(errors[m]), tree, rows_reaching, reaching))
        if not options:
            raise ValueError(
                "No checklist was found that reaches both min_sensitivity and min_specificity. "
                "Lower one, or raise max_conditions."
            )
        if pays_for_conditions:
            best_size = max(options, key=lambda option: self._bits_saved(option[1]))[1].n_conditions
            options = [option for option in options if option[1].n_conditions <= best_size]
        least = min(option[0] for option in options)
        _, tree, rows_reaching, reaching = next(option for option in options if option[0] <= least * (1 + 1e-12))
        exactly = reaching[:-1] - reaching[1:]
        return tree, RiskTable(self._positive, -np.diff(rows_reaching), exactly[:, 1] / exactly.sum(axis=1).clip(1))

    def _bits_saved(self, tree: Tree) -> float:
        if not tree.n_conditions:
            return LEAST_SAVED_BITS
        return float(compress(tree, loss_for(tree, tree, 1), self._builder.bins, charge_for(self._builder.bins))[1][0])

    def _count_reaching(self, conditions: list[Condition]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The rows, and the units of each side, that meet at least m conditions, for m from 0 to n + 1."""
        trees = [self._to_tree(conditions, m) for m in range(1, len(conditions) + 1)]
        units = [np.rint(tree.class_weights[1] / self._scales) for tree in trees]
        reaching = np.array([self._rows.totals, *units, 0 * self._scales])[:, self._sides]
        reaching[:, 0] *= len(self._scales) == 2
        return np.array([self._rows.n_rows, *(tree.n_rows[1] for tree in trees), 0]), reaching

    def _to_tree(self, conditions: list[Condition], m: int) -> Tree:
        tests = NodeTests.of([(m, conditions)] if conditions else [], np.diff(self._builder.bins.offsets))
        is_split = np.array([True, False, False] if conditions else [False])
        empty = Tree.from_splits(
            is_split, tests, np.zeros(len(is_split), np.int64), np.zeros((len(is_split), len(self._scales)))
        )
        tree = self._builder.count(empty, [self._rows])
        negative, positive = self._sides
        predictions = [tree.predictions[0], positive, negative] if conditions else [negative if m else positive]
        return replace(tree, predictions=np.array(predictions, np.intp))
