"""The checks that older releases of scikit-learn get wrong."""

import sklearn
from sklearn.base import is_classifier
from sklearn.utils import get_tags


def faulty_checks(estimator):
    is_binary = is_classifier(estimator) and not get_tags(estimator).classifier_tags.multi_class
    if is_binary and tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
        reason = "older checks make y binary by its first row, after shuffling one of the two tables"
        return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    return {}
