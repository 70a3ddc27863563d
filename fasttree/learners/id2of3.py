"""ID2-of-3, after Murphy and Pazzani (1991)."""

from typing import Any

from fasttree.growth.builder import Builder
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, StopRule, Style
from fasttree.kernels import native
from fasttree.learners import checks
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree

MAX_BINS = 255
LEAST_GAIN = 1e-9  # bits a row


class ID2of3Classifier(TreeClassifier):
    """Murphy and Pazzani's ID2-of-3: an unpruned tree whose m-of-n tests grow while their information gain rises.

    It overfits noisy data. `MofNTreeClassifier` is the better learner for most work.

    Parameters
    ----------
    max_test_size : int or None, default=None
        The most conditions in one test. No test has more than 128.
    split_at_zero_gain : bool, default=False
        Split a mixed node even if no condition gains anything there, as parity needs.
    max_depth, min_samples_leaf, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        max_test_size: int | None = None,
        split_at_zero_gain: bool = False,
        max_depth: int | None = None,
        min_samples_leaf: int | float = 1,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_test_size = max_test_size
        self.split_at_zero_gain = split_at_zero_gain
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        table, targets, workers = training.table, training.targets, training.workers
        max_test_size = checks.check_limit("max_test_size", self.max_test_size, 1) or native.MAX_TEST_SIZE
        max_depth = checks.check_limit("max_depth", self.max_depth, 1)
        splits_anyway = checks.check_flag("split_at_zero_gain", self.split_at_zero_gain)
        scoring = Scoring.of(targets, checks.check_least_rows(self.min_samples_leaf, targets.rows.n_rows))

        # Every row is searched. Only weights that stand for far more copies than this are sampled.
        whole_table = max(16 * len(targets.rows.order), 65_536)
        search = SearchSettings(
            is_classic=True,
            n_seeds=1,
            beam_width=1,
            lookahead=0,
            grid_size=MAX_BINS,
            most_columns=table.schema.n_columns,
            least_sample=whole_table,
            most_sample=whole_table,
        )
        stop = StopRule(max_depth) if splits_anyway else StopRule(max_depth, least_merit=LEAST_GAIN)
        builder = Builder.prepare(table, targets.rows, MAX_BINS, scoring, search, workers, seed=0)
        style = Style("entropy", max_test_size, charge=0.0)
        return builder.grow([targets.rows], [style], stop, report=training.report)
