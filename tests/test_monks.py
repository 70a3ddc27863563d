import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from fasttree import ID2of3Classifier, MofNTreeClassifier


def monk(data_folder, number, part):
    frame = pd.DataFrame(arff.loadarff(data_folder / "classic" / f"monks-{number}.{part}.arff")[0])
    return frame.iloc[:, :-1], frame.iloc[:, -1].astype(int)


@pytest.mark.parametrize(("number", "least_accuracy"), [(1, 1), (2, 1), (3, 0.97)])
def test_defaults(data_folder, number, least_accuracy):
    model = MofNTreeClassifier().fit(*monk(data_folder, number, "train"))
    assert model.score(*monk(data_folder, number, "test")) >= least_accuracy


@pytest.mark.parametrize(("number", "percent", "n_tests"), [(1, 100, 5), (2, 100, 2), (3, 95.4, 8)])
def test_id2of3(data_folder, number, percent, n_tests):
    model = ID2of3Classifier().fit(*monk(data_folder, number, "train"))
    assert round(100 * model.score(*monk(data_folder, number, "test")), 1) == percent
    assert model.get_n_leaves() - 1 == n_tests


def test_exactly_two_of_six_from_the_whole_space():
    X = np.array(list(itertools.product(*map(range, [3, 3, 2, 3, 4, 2]))))
    y = (X == 0).sum(axis=1) == 2
    model = MofNTreeClassifier(categorical_features=range(6)).fit(X, y)
    assert (model.score(X, y), model.n_conditions_) == (1, 12)
