"""Pruning from the data, budgets, refinement, probabilities and the size path."""

import matplotlib
import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from fasttree import MofNTreeClassifier, export_text


@pytest.mark.parametrize(("n_rows", "n_columns", "n_seeds"), [(100, 8, 60), (300, 400, 6), (250_000, 10, 2)])
def test_random_labels_give_no_tree(n_rows, n_columns, n_seeds):
    n_trees = 0
    for seed in range(n_seeds):
        rng = np.random.default_rng(seed)
        model = MofNTreeClassifier().fit(rng.normal(size=(n_rows, n_columns)), rng.integers(0, 2, n_rows))
        n_trees += model.n_conditions_ > 0
    assert n_trees <= n_seeds // 20


@pytest.mark.parametrize("seed", range(24))
def test_caps_hold_after_every_stage(seed):
    rng = np.random.default_rng(seed)
    X, y = twins.mixed_table(seed, rng.choice([60, 900, 3000]), rng.integers(2, 5))
    caps = {"max_conditions": [0, 1, 3, 7, 20, None][seed % 6], "max_test_size": int(rng.choice([1, 2, 4]))}
    caps |= {"max_depth": int(rng.choice([2, 5, 30])), "min_samples_leaf": int(rng.choice([1, 12]))}
    model = MofNTreeClassifier(**caps, prune=seed < 12, refine=seed % 4 > 0).fit(X, y)
    for tree in [model.tree_, *(model.size_path_.trees if model.prune else [])]:
        assert caps["max_conditions"] is None or tree.n_conditions <= caps["max_conditions"]
        assert tree.tests.sizes.max() <= caps["max_test_size"]
        assert tree.depths()[-1] <= caps["max_depth"]
        assert tree.n_rows.min() >= caps["min_samples_leaf"]
    assert model.tree_.n_rows.tolist() == twins.reach(model, X).sum(axis=1).tolist()


def test_refinement_beats_cart_and_plain_growth_at_a_budget():
    X, y = load_digits(return_X_y=True)
    plain, refined = (MofNTreeClassifier(max_conditions=12, refine=refine).fit(X, y) for refine in (False, True))
    cart = DecisionTreeClassifier(max_leaf_nodes=13, random_state=0).fit(X, y)
    assert refined.score(X, y) > max(plain.score(X, y), cart.score(X, y)) + 0.01


def test_refinement_improves_an_unpruned_tree():
    X, y = load_digits(return_X_y=True)
    plain, refined = (MofNTreeClassifier(prune=False, max_depth=3, refine=r).fit(X, y) for r in (False, True))
    assert refined.score(X, y) > plain.score(X, y)


def test_a_budget_on_a_large_table():
    X, y = twins.mixed_table(0, 220_000)
    plain, refined = (MofNTreeClassifier(max_conditions=5, refine=refine).fit(X, y) for refine in (False, True))
    assert refined.n_conditions_ <= 5
    assert refined.tree_.n_rows[0] == len(y)
    assert refined.score(X, y) >= plain.score(X, y)


def test_the_order_of_rows_does_not_matter():
    X, y = load_breast_cancer(return_X_y=True)
    X = X.round(1)[:, 4:22]
    assert export_text(MofNTreeClassifier().fit(X, y)) == export_text(MofNTreeClassifier().fit(X[::-1], y[::-1]))


def test_probabilities_are_shrunk_and_agree_with_predict():
    X, y = load_digits(return_X_y=True)
    model = MofNTreeClassifier().fit(X[::2], y[::2])
    probabilities = model.predict_proba(X[1::2])
    assert probabilities.min() > 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == model.predict(X[1::2])).all()
    weights = model.tree_.class_weights[model.apply(X[1::2])]
    assert log_loss(y[1::2], probabilities) < log_loss(y[1::2], weights / weights.sum(axis=1, keepdims=True)) / 2


@pytest.mark.parametrize("n_rows", [15_000, 300_000])
def test_a_rare_class_keeps_tests_that_only_sharpen_its_probability(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 5))
    risk = np.where(X[:, 2] > 0.8, 0.03, 0.002)
    model = MofNTreeClassifier().fit(X, rng.random(n_rows) < risk)
    assert not model.predict(X).any()
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.0015


def test_the_size_path_gives_its_trees():
    X, y = twins.mixed_table(0, 4000, 3)
    model = MofNTreeClassifier().fit(X[:2000], y[:2000])
    path = model.size_path().set_index("n_conditions")
    assert path.index[0] == 0
    assert path.index.is_monotonic_increasing
    assert export_text(model.at_size(model.n_conditions_)) == export_text(model)
    for size, row in path.iterrows():
        smaller = model.at_size(size)
        assert smaller.n_conditions_ == size
        assert smaller.score(X[2000:], y[2000:]) == pytest.approx(row.accuracy, abs=0.06)
        assert log_loss(y[2000:], smaller.predict_proba(X[2000:])) == pytest.approx(row.log_loss, abs=0.12)
    assert path.accuracy[model.n_conditions_] > path.accuracy[0] + 0.2
    with pytest.raises(ValueError, match="prune=False"):
        MofNTreeClassifier(**twins.PLAIN).fit(X, y).size_path()


def test_the_size_path_plots():
    matplotlib.use("agg")
    model = MofNTreeClassifier().fit(*twins.mixed_table(0, 500))
    ax = model.plot_size_path()
    assert_allclose(ax.lines[0].get_xydata(), model.size_path()[["n_conditions", "accuracy"]])
    assert ax.get_ylabel() == "Cross-validated accuracy"


@pytest.mark.parametrize("n_rows", [3000, 250_000])
def test_two_columns_that_matter_only_together_are_found(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows + 2000, 30))
    y = X[:, 3] * X[:, 11] > 0
    model = MofNTreeClassifier().fit(X[:n_rows], y[:n_rows])
    assert model.n_conditions_ <= 6
    assert model.score(X[n_rows:], y[n_rows:]) > 0.99
