"""The regression tree with m-of-n tests."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fasttree.data.steps import Ruler, with_steps
from fasttree.growth.builder import Builder
from fasttree.growth.scoring import NumericScoring
from fasttree.learners.mofn_tree import MofNTree
from fasttree.learners.tree_estimator import Training
from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

ROUNDING_SHARE = 1e-4  # of a pruned leaf's standard error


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
        targets, ruler = with_steps(training.targets)
        prepare = partial(Builder.prepare, training.table, targets.rows, workers=training.workers)
        tree, self.size_path_ = in_numbers(*self._learn_from(prepare, targets, training.report), ruler)
        return tree


def in_numbers(tree: Tree, path: SizePath | None, ruler: Ruler) -> tuple[Tree, SizePath | None]:
    """From steps to the target's own units. Pruned trees' values lose the digits that mean nothing."""

    def convert(tree: Tree) -> Tree:
        assert tree.moments is not None
        means, deviations = tree.moments.T
        slack = 0 if path is None else ROUNDING_SHARE * deviations / np.sqrt(tree.class_weights[:, 0].clip(1))
        moments = np.stack([ruler.to_numbers(means), ruler.to_lengths(deviations)], axis=1)
        return replace(tree, moments=moments, predictions=ruler.to_numbers(tree.predictions, slack))

    if path is None:
        return convert(tree), None
    with np.errstate(over="ignore"):
        losses = ruler.to_lengths(ruler.to_lengths(path.losses))
    return convert(tree), replace(path, trees=tuple(map(convert, path.trees)), losses=losses)
