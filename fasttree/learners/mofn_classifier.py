"""The decision tree with m-of-n tests."""

from functools import partial
from typing import Any

from fasttree.growth.builder import Builder
from fasttree.growth.scoring import Scoring
from fasttree.learners.mofn_tree import MofNTree
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class MofNTreeClassifier(TreeClassifier, MofNTree):
    """A decision tree whose nodes ask whether at least m of n conditions hold.

    Parameters
    ----------
    max_test_size : int, default=16
        The most conditions in one test; none has more than 128. With 1, the tree is an ordinary binary one.
    max_conditions : int or None, default=None
        The most conditions in the whole tree. With None, the size is chosen from the data.
    prune : bool, default=True
        Keep only the conditions that help on held-out rows, and shrink small leaves' probabilities.
    refine : bool, default=True
        Try several kinds of tree, and if `max_conditions` holds the chosen one back, improve it as a whole.
    max_bins : int or None, default=255
        Bins for each numeric column. Chosen thresholds are then placed on the raw values.
        With None, the best single threshold is found among all distinct values.
    criterion : {"entropy", "gain_ratio", "gini"}, default="entropy"
        What a test should improve while the tree grows.
    max_depth : int or None, default=None
        The most tests between the root and a leaf.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, or their share of all rows. Rows count by their weights.
    class_weight : dict, "balanced" or None, default=None
        Relative weights of the classes.
    categorical_features : "from_dtype", None or list, default="from_dtype"
        Names, positions or a Boolean mask of the columns that hold categories. Text always does.
    random_state : int, RandomState or None, default=0
        Seeds the samples of rows and columns.
    n_jobs : int or None, default=None
        Threads. None means every core, within joblib's and threadpoolctl's limits. It never changes the model.
    verbose : int, default=0
        With 0, a progress bar shows only for a long fit at a terminal. With more, it always does, after the
        plan of the fit. Both go to standard error.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    n_conditions_ : int
        The tree's size.
    """

    _criteria = ("entropy", "gain_ratio", "gini")
    _scoring = Scoring
    _path_columns = ("accuracy", "log_loss")

    def __init__(
        self,
        *,
        max_test_size: int = 16,
        max_conditions: int | None = None,
        prune: bool = True,
        refine: bool = True,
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
        self.max_conditions = max_conditions
        self.prune = prune
        self.refine = refine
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
        targets, copies = self._find_copies(training)
        builder = self._builder(
            partial(Builder.prepare, training.table, targets.rows, workers=training.workers), targets
        )
        tree, self.size_path_ = self._follow_plan(builder, targets, copies, training.report)
        return tree
