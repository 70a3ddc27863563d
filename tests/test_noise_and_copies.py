"""The learners that prune by description length, on noise, weights and copied rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from fasttree import AQClassifier, FeatureConstructor, Greedy3Classifier, XofNTreeClassifier, export_text

CLASSIFIERS = [XofNTreeClassifier, Greedy3Classifier, AQClassifier]
N = 2000


def noise(kind, seed):
    rng = np.random.default_rng(seed)
    X, y, rare, drawn = rng.normal(size=(N, 6)), rng.integers(0, 2, N), rng.random(N) < 0.03, rng.integers(0, N, N)
    return {
        "plain": (X, y),
        "rare class": (X, rare),
        "weights of 2": (X, y, np.full(N, 2)),
        "huge weights": (X, y, rng.integers(500, 5000, N)),
        "a few heavy rows": (X, y, np.where(np.arange(N) < 3, 100, 1)),
        "resample": (X[drawn], y[drawn]),
        "resample with relative weights": (X[drawn], y[drawn], rng.random(N) + 0.5),
        "rare class oversampled": (X, rare, np.where(rare, 10, 1)),
    }[kind]


@pytest.mark.parametrize("learner", [*CLASSIFIERS, FeatureConstructor])
@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "rare class",
        "weights of 2",
        "huge weights",
        "a few heavy rows",
        "resample",
        "resample with relative weights",
        "rare class oversampled",
    ],
)
def test_noise_has_no_structure(learner, kind):
    model = learner().fit(*noise(kind, 0))
    assert not (model.new_feature_names_ if learner is FeatureConstructor else model.n_conditions_)


@pytest.mark.parametrize("n_rows", [30, 300, 10_000])
def test_xofn_finds_nothing_in_noise_of_any_size(n_rows):
    rng = np.random.default_rng(0)
    for _ in range(5):
        assert XofNTreeClassifier().fit(rng.random((n_rows, 10)), rng.integers(0, 2, n_rows)).n_conditions_ == 0


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_a_table_of_counts_is_learned(learner):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2})
    model = learner().fit(X, [0] * 4 + [1] * 4, sample_weight=[900, 800, 850, 100, 100, 200, 150, 900])
    assert model.predict(X[:4]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_one_row_with_many_copies_hides_nothing_and_is_counted_in_full(learner):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1000, 5)), np.append(3000, rng.integers(1, 4, 999))
    concept = (X[:, :3] > 0).sum(axis=1) >= 2
    y = concept ^ (rng.random(1000) < 0.05)
    model = learner().fit(X, y, weights)
    assert model.score(X, concept) > 0.9
    assert model.tree_.class_weights[0].tolist() == np.bincount(y, weights).tolist()
    assert export_text(model) == export_text(learner().fit(X.repeat(weights, axis=0), y.repeat(weights)))


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_a_pure_leaf_is_not_certain(learner):
    rng = np.random.default_rng(0)
    X = rng.random((20_100, 3))
    y = (X[:, 0] > 0.5) ^ ((rng.random(len(X)) < 0.05) & (np.arange(len(X)) >= 100))
    assert log_loss(y[100:], learner().fit(X[:100], y[:100]).predict_proba(X[100:])) < np.log(2)
