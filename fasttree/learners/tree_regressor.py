"""What every regressor shares. A linear model is a tree of one leaf."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from fasttree.data.targets import Targets, read_numeric_targets
from fasttree.kernels import native
from fasttree.learners.tree_estimator import TreeEstimator


class TreeRegressor(RegressorMixin, TreeEstimator):
    def predict(self, X: Any) -> NDArray[np.float64]:
        """The predicted number for each row."""
        tree = self._fitted_tree()
        if (equations := tree.equations) is None:
            return self._look_up(X, tree.predictions)

        def evaluate(columns: native.Columns, start: int, stop: int) -> NDArray[np.float64]:
            return equations.evaluate(columns, tree.find_leaves(columns, start, stop), start)

        return self._compute(X, evaluate, equations.intercepts)

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        return read_numeric_targets(y, sample_weight, n_rows)
