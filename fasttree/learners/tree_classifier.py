"""What every classifier shares."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from fasttree.data.targets import Targets, read_targets
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.model.branching import blend_probabilities


class TreeClassifier(ClassifierMixin, TreeEstimator):
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row. A tie goes to the class that is first in `classes_`.

        ID3, C4.5 and PART take the first that a categorical y declares, as Weka does.
        """
        tree = self._fitted_tree()
        if tree.blending is not None:
            return self.classes_[tree.blending.choose_classes(self.predict_proba(X))]
        return self._compute(
            X, lambda *rows: self.classes_.take(tree.predictions.take(tree.find_leaves(*rows))), self.classes_
        )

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
