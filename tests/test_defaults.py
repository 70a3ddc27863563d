"""The m-of-n trees' defaults on rare classes, heavy tails, weights and copied rows."""

import numpy as np
import pandas as pd
import pytest
from awkward_tables import Recipe
from numpy.random import default_rng
from sklearn.metrics import log_loss

from fasttree import MofNTreeClassifier, MofNTreeRegressor, export_text

LEARNERS = [MofNTreeClassifier, MofNTreeRegressor]


@pytest.mark.parametrize("seed", range(40))
def test_never_clearly_worse_than_a_constant(seed):
    recipe = Recipe.draw(seed, [1000, 2400, 5100, 21_000, 51_000, 205_000])
    model, constant = recipe.fit()
    assert recipe.relative_loss(model, constant) < 1.01


def test_few_small_tables_are_worse_than_a_constant():
    recipes = [Recipe.draw(seed, [100, 300]) for seed in range(150)]
    assert np.mean([recipe.relative_loss(*recipe.fit()) > 1.01 for recipe in recipes]) < 0.03


@pytest.mark.parametrize("n_rows", [10_000, 300_000])
def test_a_rare_class_with_a_weak_signal(n_rows):
    def draw(seed, n):
        rng = default_rng(seed)
        X = rng.normal(size=(n, 20))
        return X, rng.random(n) < 1 / (1 + np.exp(4.3 - 0.7 * X[:, 0]))

    (X, y), (X_new, y_new) = draw(0, n_rows), draw(1, 100_000)
    model = MofNTreeClassifier().fit(X, y)
    assert log_loss(y_new, model.predict_proba(X_new)) < log_loss(y_new, np.full(len(y_new), y.mean()))
    assert model.n_conditions_ <= (6 if n_rows == 10_000 else 12)


@pytest.mark.parametrize("n_rows", [5000, 100_000, 200_001])
def test_claims_are_ranked_and_keep_their_mean(n_rows):
    def draw(seed, n):
        rng = default_rng(seed)
        X = rng.random((n, 6))
        frequencies = np.where(X[:, 0] > 0.7, 0.15, 0.03) * np.where(X[:, 1] > 0.5, 2, 1)
        return X, (rng.random(n) < frequencies) * rng.lognormal(7, 1.5, n)

    X, y = draw(1, n_rows)
    model = MofNTreeRegressor().fit(X, y)
    assert model.score(*draw(99, 500_000)) > (0.005 if n_rows > 5000 else -0.005)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=1e-4)
    assert model.predict(X).min() > 0


@pytest.mark.parametrize("n_rows", [300, 3000, 250_000])
@pytest.mark.parametrize("huge", [30, 500, 1e9])
def test_one_huge_target_earns_no_test(n_rows, huge):
    rng = default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    y = 3.0 * (X[:, 0] > 0) + rng.normal(size=n_rows)
    y[X[:, 1].argmax()] = huge
    model = MofNTreeRegressor().fit(X, y)
    assert model.tree_.used_columns().tolist() == [0]
    for size in model.size_path()["n_conditions"]:
        assert model.at_size(size).predict(X).mean() == pytest.approx(y.mean(), rel=1e-4)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("n_rows", [2000, 150_000])
@pytest.mark.parametrize("copying", ["doubled", "survey", "skewed", "bootstrap", "oversampled"])
def test_copies_of_noise_give_a_leaf_and_honest_scores(learner, n_rows, copying):
    rng = default_rng(0)
    X, y, rows = rng.normal(size=(n_rows, 6)), (rng.random(n_rows) < 0.3).astype(int), np.arange(n_rows)
    weights = {
        "doubled": np.full(n_rows, 2),
        "survey": rng.integers(500, 5000, n_rows),
        "skewed": np.ceil(rng.lognormal(1, 1.5, n_rows)),
    }.get(copying)
    rows = {"bootstrap": rng.choice(rows, n_rows), "oversampled": rows.repeat(1 + 3 * y)}.get(copying, rows)
    model = learner().fit(X[rows], y[rows], weights)
    scores = model.size_path().iloc[:, 1]
    assert model.n_conditions_ == 0
    assert scores.max() < scores[0] + 0.02


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("n_rows", [5000, 400_000])
def test_noise_on_a_few_flags_gives_a_leaf(learner, n_rows):
    rng = default_rng(0)
    X, y = rng.integers(0, 2, (n_rows, 7)), rng.integers(0, 2, n_rows)
    cells, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    assert learner().fit(X, y).n_conditions_ == learner().fit(cells[:, :-1], cells[:, -1], counts).n_conditions_ == 0


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_table_of_counts_is_learned(scale):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2})
    counts = scale * np.array([900, 800, 850, 100, 100, 200, 150, 900])
    assert MofNTreeClassifier().fit(X, [0] * 4 + [1] * 4, counts).predict(X[:4]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("n_rows", [10_000, 120_000])
def test_many_empty_rows_do_not_hide_the_others(n_rows):
    rng = default_rng(0)
    X = rng.random((n_rows, 50)) * (rng.random((n_rows, 1)) < 0.6)
    risks = np.select([X[:, 0] == 0, X[:, 0] > 0.5], [0, 0.6], 0.3)
    model = MofNTreeClassifier().fit(X, rng.random(n_rows) < risks)
    assert np.abs(model.predict_proba(X)[:, 1] - risks).mean() < 0.02


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("n_rows", "most"), [(400, 5), (1500, 300), (90_000, 5)])
def test_whole_weights_give_the_model_of_repeated_rows(learner, n_rows, most):
    rng = default_rng(0)
    X, weights = rng.normal(size=(n_rows, 4)), rng.integers(0, most, n_rows)
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=n_rows), [-1, 3.5]) * 1.0
    y[:4], weights[:4] = (1e3 if learner is MofNTreeRegressor else 0), 1
    weighted, repeated = learner().fit(X, y, weights), learner().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.n_conditions_
    assert export_text(weighted) == export_text(repeated)


@pytest.mark.parametrize("seed", range(4))
def test_a_generous_cap_does_no_harm(seed):
    X = default_rng(seed).random((30_000, 10))
    y = (X[:, :2] * 4).astype(int).sum(axis=1) % 2
    assert MofNTreeClassifier(max_conditions=64).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("n_rows", [5000, 100_000, 250_000])
def test_more_rows_do_no_harm(n_rows):
    bits, wide = default_rng(0).integers(0, 2, (n_rows, 9)), default_rng(0).random((n_rows, 60))
    for X, y in [(bits, bits[:, -3:].sum(axis=1) % 2), (wide, (wide[:, -1] > 0.5) ^ (wide[:, -2] > 0.5))]:
        assert MofNTreeClassifier().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("n_others", [1, 2, 5])
@pytest.mark.parametrize(("n_rows", "n_rare"), [(1000, 22), (20_000, 22), (300_000, 22), (300_000, 300)])
def test_a_class_that_a_few_conditions_isolate_is_found(n_rows, n_rare, n_others):
    rng = default_rng(n_others)
    X = rng.random((n_rows, 8))
    y = ((X[:, 0] + X[:, 1] + 0.2 * rng.normal(size=n_rows)).clip(0, 1.99) * n_others / 2).astype(int)
    corner = X[:, 2:5].min(axis=1)
    y[corner >= np.sort(corner)[-n_rare]] = 9
    predicted = MofNTreeClassifier().fit(X, y).predict(X)
    assert np.mean(predicted[y == 9] == 9) > 0.85
    assert np.mean(y[predicted == 9] == 9) > 0.85


@pytest.mark.parametrize("n_labels", [32, 33, 200])
def test_one_more_category_changes_nothing(n_labels):
    labels = np.arange(n_labels).repeat(4)
    X = pd.DataFrame({"state": [f"s{label}" for label in labels], "z": default_rng(1).random(len(labels))})
    y = default_rng(0).integers(0, 2, n_labels)[labels]
    assert MofNTreeClassifier().fit(X, y).score(X, y) == 1


def test_an_exact_line_on_a_few_rows():
    tables = [default_rng(seed).normal(size=(12, 1)) for seed in range(20)]
    assert sum(MofNTreeRegressor().fit(X, 3 * X[:, 0]).n_conditions_ == 0 for X in tables) <= 2


def test_estimates_have_no_idle_digits():
    rng = default_rng(0)
    X = rng.normal(size=(200, 4))
    predictions = MofNTreeRegressor().fit(X, (20 + 5 * X[:, 0] + X[:, 1] ** 3).round(1)).tree_.predictions
    assert max(len(repr(number)) for number in predictions.tolist()) <= 10
