"""GREEDY3, after Pagallo and Haussler (1990)."""

from typing import Any

from fasttree.construction.covering import greedy3_terms
from fasttree.learners.rule_classifier import RuleListClassifier, learn_by_covering
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class Greedy3Classifier(RuleListClassifier):
    """A decision list, after Pagallo and Haussler's GREEDY3.

    A rule grows by the condition that gives the highest share of its class, until it covers no other.
    Its rows are then removed, and the next rule is grown.

    Parameters
    ----------
    prune : bool, default=True
        Drop the conditions and rules that explain no more than chance would. With False, fit every row.
    class_weight, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    n_rules_, n_conditions_ : int
        The list's size. The default rule counts as a rule.
    """

    def __init__(
        self,
        *,
        prune: bool = True,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.prune = prune
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        return learn_by_covering(training, greedy3_terms, self.prune)
