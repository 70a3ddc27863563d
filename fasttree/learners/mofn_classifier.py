"""The decision tree with m-of-n tests."""

from typing import Any

from fasttree.data.bins import bin_table, find_bins
from fasttree.growth.builder import grow
from fasttree.growth.choosing import Chooser
from fasttree.growth.counting import Counter
from fasttree.growth.pruning import prune
from fasttree.growth.settings import Scoring, SearchSettings, StopRule, charge_for
from fasttree.kernels import native
from fasttree.learners import checks
from fasttree.learners.tree_classifier import Training, TreeClassifier
from fasttree.model.tree import Tree


class MofNTreeClassifier(TreeClassifier):
    """A decision tree whose nodes ask whether at least m of n conditions hold."""

    def __init__(
        self,
        *,
        max_test_size: int = 16,
        prune: bool = True,
        max_bins: int | None = 255,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_leaf: int | float = 1,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_test_size = max_test_size
        self.prune = prune
        self.max_bins = max_bins
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        table, targets, workers = training.table, training.targets, training.workers
        max_test_size = checks.check_whole("max_test_size", self.max_test_size, 1)
        prunes = checks.check_flag("prune", self.prune)
        max_bins = checks.check_limit("max_bins", self.max_bins, 2, 65_535)
        criterion = checks.check_choice("criterion", self.criterion, native.CRITERIA)
        max_depth = checks.check_limit("max_depth", self.max_depth, 1)
        scoring = Scoring.of(targets, criterion, checks.check_least_rows(self.min_samples_leaf, targets.n_rows))
        seed = checks.check_seed(self.random_state)

        bins = find_bins(table, targets, max_bins or 255, seed, workers)
        binned = bin_table(table, bins, workers)
        search = SearchSettings(max_test_size, charge_for(bins), is_exact=max_bins is None)
        stop = StopRule(max_depth, patience=2 if prunes else None)
        counter, chooser = Counter(binned, bins, targets, workers), Chooser(binned, scoring, search, workers)
        tree = grow(counter, chooser, stop, seed, training.report)
        return prune(tree, search.charge) if prunes else tree
