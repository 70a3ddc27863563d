"""C4.5 (Quinlan 1993), as Weka's J48 does it."""

from dataclasses import replace
from typing import Any

from fasttree.kernels.workers import count_threads
from fasttree.learners import checks
from fasttree.learners.classic_classifier import ClassicClassifier, check_confidence, start_as_j48
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class C45Classifier(ClassicClassifier):
    """Quinlan's C4.5, with the tests and leaves of Weka's J48.

    A category has a branch for each level. A missing value sends a share of its row down every branch.

    Parameters
    ----------
    confidence : float, default=0.25
        Smaller values prune more. J48's -C.
    min_samples_leaf : int or float, default=2
        The least weight in two of a test's branches, or a share of the rows. J48's -M.
    prune : bool, default=True
        False is J48's -U. A subtree that corrects no training error is collapsed either way.
    subtree_raising : bool, default=True
        Let pruning put a node's heaviest branch in its place. False is J48's -S.
    binary_splits : bool, default=False
        Test one level of a category against the rest. J48's -B.
    laplace : bool, default=False
        Add one row of each class to a leaf's probabilities. J48's -A.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_samples_leaf: int | float = 2,
        prune: bool = True,
        subtree_raising: bool = True,
        binary_splits: bool = False,
        laplace: bool = False,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune
        self.subtree_raising = subtree_raising
        self.binary_splits = binary_splits
        self.laplace = laplace
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        pessimist, prunes = check_confidence(self.confidence), checks.check_flag("prune", self.prune)
        raises = checks.check_flag("subtree_raising", self.subtree_raising)
        smooths = checks.check_flag("laplace", self.laplace)
        learning = start_as_j48(training, self.min_samples_leaf, self.binary_splits)
        tree = learning.grow_tree(pessimist if prunes else None, raises, count_threads(self.n_jobs))
        if not smooths:
            return tree
        # An empty leaf keeps its parent's class, and so takes its parent's probabilities too.
        is_empty, counts = ~tree.class_weights.any(axis=1), tree.class_weights + (tree.class_weights[0] > 0)
        counts[is_empty] = counts[tree.parents()[is_empty]]
        return replace(tree, probabilities=counts / counts.sum(axis=1, keepdims=True))
