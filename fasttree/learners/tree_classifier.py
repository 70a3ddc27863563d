"""What every classifier shares."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from fasttree.data.targets import Targets, read_targets
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.model.branching import blend_probabilities, predict_classes

# Rows of its parent's classes that a pruned model's leaf gets, since a few rows cannot show a class to be impossible.
# So little never overturns a lead of one row.
LEAF_SHRINKAGE = 0.5


class TreeClassifier(ClassifierMixin, TreeEstimator):
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row. A tie goes to the class that is first in `classes_`.

        ID3, C4.5 and PART take the first that a categorical y declares, as Weka does.
        """
        tree = self._fitted_tree()
        return self._compute(X, lambda *rows: self.classes_.take(predict_classes(tree, *rows)), self.classes_)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each class, in the order of `classes_`."""
        tree = self._fitted_tree()
        if tree.blending is not None:
            return self._compute(X, partial(blend_probabilities, tree), tree.probabilities)
        return self._look_up(X, tree.probabilities)

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        return read_targets(y, sample_weight, getattr(self, "class_weight", None), n_rows)

    def _remember(self, targets: Targets) -> None:
        self.classes_ = targets.classes
