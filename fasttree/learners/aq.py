"""AQ, after Michalski."""

from functools import partial
from typing import Any

from fasttree.construction.covering import aq_terms
from fasttree.learners.checks import check_whole
from fasttree.learners.rule_classifier import RuleListClassifier, learn_by_covering
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class AQClassifier(RuleListClassifier):
    """A covering rule learner, after Michalski's AQ.

    It takes a row that no rule covers yet, specialises a beam of rules that cover it until they exclude the other
    classes, and keeps the best. After `FeatureConstructor("dci")` or `("hci")`, it is AQ17-DCI or AQ17-HCI.

    Parameters
    ----------
    beam_width : int, default=5
        The rules that are specialised side by side, which AQ calls maxstar.
    prune, class_weight, categorical_features, n_jobs, verbose
        As in `Greedy3Classifier`.

    Attributes
    ----------
    n_rules_, n_conditions_ : int
        The list's size. The default rule counts as a rule.
    """

    def __init__(
        self,
        *,
        beam_width: int = 5,
        prune: bool = True,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.beam_width = beam_width
        self.prune = prune
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        width = check_whole("beam_width", self.beam_width, 1, 1000)
        return learn_by_covering(training, partial(aq_terms, width=width), self.prune)
