"""M5', after Quinlan (1992) and Wang and Witten (1997)."""

from numbers import Real
from typing import Any

from fasttree.learners import checks
from fasttree.learners.tree_estimator import Training
from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.linear.model_tree import M5Settings, fit_model_tree
from fasttree.linear.problem import Problem
from fasttree.model.tree import Tree


class M5Regressor(TreeRegressor):
    """A tree with a linear model in each leaf, as Weka's M5P grows it.

    A missing value counts as its column's mean, or its commonest label.

    Parameters
    ----------
    linear_leaves : bool, default=True
        False gives a plain regression tree, with one number in each leaf.
    smooth : bool, default=True
        Blend each leaf's model with its ancestors'. The printed leaves include this.
    prune : bool, default=True
        Replace a subtree by its root's model where that has the lower estimated error. Unpruned leaves are means.
    min_samples_split : int, default=4
        The fewest rows in a node that is split.
    split_exponent : {0.2, 0.5}, default=0.2
        A split lowers this power of the variance. Weka uses 0.2, and the papers 0.5, the standard deviation.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        linear_leaves: bool = True,
        smooth: bool = True,
        prune: bool = True,
        min_samples_split: int = 4,
        split_exponent: float = 0.2,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.linear_leaves = linear_leaves
        self.smooth = smooth
        self.prune = prune
        self.min_samples_split = min_samples_split
        self.split_exponent = split_exponent
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        if not (isinstance(self.split_exponent, Real) and self.split_exponent in (0.2, 0.5)):
            raise ValueError(f"split_exponent must be 0.2 or 0.5, not {self.split_exponent!r}.")
        settings = M5Settings(
            fits_models=checks.check_flag("linear_leaves", self.linear_leaves),
            prunes=checks.check_flag("prune", self.prune),
            smooths=checks.check_flag("smooth", self.smooth),
            least_rows=checks.check_whole("min_samples_split", self.min_samples_split, 2),
            takes_square_roots=self.split_exponent == 0.5,
        )
        return fit_model_tree(Problem.of(training.table, training.targets, training.workers), settings, training.report)
