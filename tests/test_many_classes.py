"""Hundreds of classes, and targets that are identifiers."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fasttree
from fasttree.cli.learners import LEARNERS, Task

CLASSIFIERS = [names[Task.CLASSIFICATION] for names in LEARNERS.values() if Task.CLASSIFICATION in names]


@pytest.mark.parametrize("name", [*CLASSIFIERS, "FeatureConstructor"])
def test_an_identifier_is_refused(name):
    with pytest.raises(ValueError, match="900 classes in 1,000 rows, like an identifier"):
        getattr(fasttree, name)().fit(np.zeros((1000, 2), int), np.arange(1000) % 900)


@pytest.mark.parametrize(("n_classes", "weight"), [(100, 1), (300, 2)])
def test_a_small_table_or_two_rows_a_class_will_do(n_classes, weight):
    y = np.arange(n_classes)
    assert len(fasttree.C45Classifier().fit(y[:, None], y, np.full(n_classes, weight)).classes_) == n_classes


def test_dask_judges_an_identifier_by_the_whole_table():
    da = pytest.importorskip("dask.array")
    from fasttree.dask import DaskMofNTreeClassifier

    X, model = da.zeros((600, 2), chunks=(150, 2)), DaskMofNTreeClassifier(max_depth=1)
    assert len(model.fit(X, np.arange(600) % 150).classes_) == 150
    with pytest.raises(ValueError, match="like an identifier"):
        model.fit(X, np.arange(600))


@pytest.mark.parametrize("learner", [fasttree.C45Classifier, fasttree.PARTClassifier])
def test_predict_holds_few_probabilities_at_once(learner):
    rng = np.random.default_rng(0)
    X, new = rng.random((2000, 2)), rng.random((100_000, 2))
    model = learner(n_jobs=1).fit(X, (X[:, 0] * 200).astype(int))
    new[::7] = np.nan
    tracemalloc.start()
    predicted, peak = model.predict(new), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # all of them would take 160 MB
    assert_array_equal(predicted[-9000:], model.tree_.blending.choose_classes(model.predict_proba(new[-9000:])))


@pytest.mark.parametrize("n_classes", [100, 300])
def test_a_tree_of_many_classes_takes_little_memory(n_classes):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 8))
    y = (X[:, 0] * n_classes + 3 * rng.normal(size=20_000)).astype(int) % n_classes
    tracemalloc.start()
    model, peak = fasttree.MofNTreeClassifier(n_jobs=1).fit(X, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.n_conditions_ > 20
    assert peak < 200e6
