"""The regression tree with m-of-n tests."""

from dataclasses import replace
from functools import partial
from typing import Any

from fasttree.data.outliers import Extremes, max_outliers
from fasttree.data.steps import with_steps
from fasttree.growth import stages
from fasttree.growth.builder import Builder
from fasttree.growth.scoring import NumericScoring
from fasttree.growth.units import in_numbers
from fasttree.growth.winsorising import Outliers
from fasttree.learners.mofn_tree import MofNTree
from fasttree.learners.tree_estimator import Training
from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.model.tree import Tree


class MofNTreeRegressor(TreeRegressor, MofNTree):
    """A regression tree whose nodes ask whether at least m of n conditions hold.

    Parameters
    ----------
    prune : bool, default=True
        Keep only the conditions that help on held-out rows, and draw small leaves' values towards their parents'.
        With False, a leaf predicts the mean of its rows.
    criterion : {"squared_error"}, default="squared_error"
        What a test should improve while the tree grows.
    max_test_size, max_conditions, refine, max_bins, max_depth, min_samples_leaf
        As in `MofNTreeClassifier`.
    categorical_features, random_state, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    n_conditions_ : int
        The tree's size.
    """

    _criteria = ("squared_error",)
    _scoring = NumericScoring
    _path_columns = ("r2", "mean_squared_error")

    def __init__(
        self,
        *,
        max_test_size: int = 16,
        max_conditions: int | None = None,
        prune: bool = True,
        refine: bool = True,
        max_bins: int | None = 255,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_leaf: int | float = 1,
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
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        options, table, numbers = self._options(), training.table, training.targets.numbers
        assert numbers is not None
        targets, copies = self._find_copies(training)
        n_observations = int(stages.observations_by_class(targets.rows, copies)[0])
        extremes = Extremes.of(numbers, targets.rows, max_outliers(targets.rows.n_rows, n_observations))
        targets, ruler = with_steps(targets, extremes.limits(options.prunes))
        rows = targets.rows
        builder = self._builder(partial(Builder.prepare, table, rows, workers=training.workers), targets)

        def count_remainders(tree: Tree) -> Tree:
            return builder.count(tree, [replace(rows, steps=ruler.to_remainders(numbers))])

        learned = self._follow_plan(builder, targets, copies, training.report)
        outliers = Outliers(
            extremes,
            ruler,
            targets.class_scales[0],
            n_observations,
            lambda firsts: (table, rows.take_copies(firsts)),
        )
        tree, self.size_path_ = in_numbers(*learned, ruler, count_remainders, outliers)
        return tree
