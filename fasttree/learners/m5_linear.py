"""Least squares with M5's attribute selection."""

from typing import Any

from fasttree.learners import checks
from fasttree.learners.linear_model import LinearRegressor
from fasttree.learners.tree_estimator import Training
from fasttree.linear.least_squares import fit_least_squares
from fasttree.linear.problem import Problem
from fasttree.model.tree import Tree


class M5LinearRegressor(LinearRegressor):
    """Linear regression as Weka runs it: least squares on the attributes that M5's rule keeps.

    A missing value counts as its column's mean. A category's labels are ordered by their mean target, and each step
    up that order is a term.

    Parameters
    ----------
    select_attributes : bool, default=True
        Drop collinear terms, and then the weakest term while Akaike's criterion improves. False keeps every term.
    ridge : float, default=1e-8
        Added to the diagonal of the normal equations of the standardised terms.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.
    """

    def __init__(
        self,
        *,
        select_attributes: bool = True,
        ridge: float = 1e-8,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.select_attributes = select_attributes
        self.ridge = ridge
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, training: Training) -> Tree:
        selects = checks.check_flag("select_attributes", self.select_attributes)
        ridge = checks.check_amount("ridge", self.ridge, may_be_zero=True)
        return fit_least_squares(Problem.of(training.table, training.targets, training.workers), selects, ridge)
