"""X-of-N trees, after Zheng (1995)."""

from typing import Any

from fasttree.classic.xofn import XofNBuilder
from fasttree.classic.xofn_pruning import keep_paying_tests, recount, shrink, tidy
from fasttree.data.evidence import as_evidence
from fasttree.kernels import native
from fasttree.learners import checks
from fasttree.learners.classic_classifier import check_confidence
from fasttree.learners.tree_classifier import LEAF_SHRINKAGE, TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class XofNTreeClassifier(TreeClassifier):
    """A tree whose nodes branch on how many of their conditions hold, after Zheng's X-of-N.

    Neighbouring counts share a branch where that shortens the description of the classes, so one node can say
    "exactly 2 of", "at least 3 of" or "an odd number of".

    Parameters
    ----------
    max_test_size : int, default=16
        The most conditions in one test, up to 128.
    confidence : float, default=0.25
        Smaller values prune more, as in `C45Classifier`.
    prune : bool, default=True
        Drop the tests that explain no more than chance would. False keeps every test that was grown.
    min_samples_leaf : int or float, default=2
        The least rows in each branch, or a share of the rows.
    max_depth, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        max_test_size: int = 16,
        confidence: float = 0.25,
        prune: bool = True,
        min_samples_leaf: int | float = 2,
        max_depth: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_test_size = max_test_size
        self.confidence = confidence
        self.prune = prune
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        max_test_size = checks.check_whole("max_test_size", self.max_test_size, 1, native.MAX_TEST_SIZE)
        pessimist, prunes = check_confidence(self.confidence), checks.check_flag("prune", self.prune)
        least_rows = checks.check_least_rows(self.min_samples_leaf, training.targets.rows.n_rows)
        max_depth = checks.check_limit("max_depth", self.max_depth, 1)
        evidence = as_evidence(training.table, training.targets, training.workers)
        builder = XofNBuilder(training.table, evidence, max_test_size, least_rows, training.workers)
        tree = builder.grow(max_depth, training.report)
        keeps_test = keep_paying_tests(tree, pessimist, builder.bins) if prunes else tree.first_child >= 0
        tree = recount(tidy(tree, keeps_test), training.table, training.targets)
        return shrink(tree, LEAF_SHRINKAGE) if prunes else tree
