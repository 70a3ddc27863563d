"""PART (Frank and Witten 1998)."""

from typing import Any

from fasttree.learners.classic_classifier import ClassicClassifier, check_confidence, start_as_j48
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class PARTClassifier(ClassicClassifier):
    """Frank and Witten's PART, with Weka's rules: a decision list, each rule the best leaf of a partial C4.5 tree.

    The first rule that holds decides. A missing value gives a rule a share of its row, and leaves the rest to others.

    Parameters
    ----------
    confidence, min_samples_leaf, binary_splits
        As in `C45Classifier`.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_samples_leaf: int | float = 2,
        binary_splits: bool = False,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.binary_splits = binary_splits
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def n_rules_(self) -> int:
        """With the last, which has no conditions."""
        return self.get_n_leaves()

    def _learn(self, training: Training) -> Tree:
        pessimist = check_confidence(self.confidence)
        return start_as_j48(training, self.min_samples_leaf, self.binary_splits).make_rules(pessimist, training.report)
