"""LMS: the textbook rule, the automatic rate, and learning in batches."""

import numpy as np
import pandas as pd
import pytest
from linear_twins import lms_weights, mixed_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning

from fasttree import LMSRegressor, M5LinearRegressor, load, save

SLOPES = np.array([2e-6, -300, 0.5, 4])


def unscaled(n_rows, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal([5e7, 0.01, 1990, 0], [1e6, 0.003, 10, 1], (n_rows, 4))
    return X, X @ SLOPES + 7 + rng.normal(0, noise, n_rows)


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def test_one_textbook_step():
    model = LMSRegressor(learning_rate=0.1).partial_fit([[1, 2]], [3])
    assert_allclose([*model.coef_, model.intercept_], [0.3, 0.6, 0.3])


@pytest.mark.parametrize("n_rows", [10, 300, 50_000])
def test_data_without_noise_gives_back_its_weights(n_rows):
    model = LMSRegressor().fit(*unscaled(n_rows))
    assert_allclose(model.coef_, SLOPES, rtol=1e-6)
    assert model.intercept_ == pytest.approx(7, abs=1e-3)


@pytest.mark.parametrize("table", [load_diabetes(return_X_y=True, scaled=False), mixed_table(0, 3000)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_defaults_reach_least_squares(table, is_weighted):
    X, y = table
    weights = 1 + 9.5 * (y > np.median(y)) if is_weighted else None
    best = M5LinearRegressor(select_attributes=False).fit(X, y, weights)
    assert LMSRegressor().fit(X, y, weights).score(X, y, weights) > best.score(X, y, weights) - 1e-3


def test_one_pass_over_sorted_rows_with_a_rare_flag():
    X, y = unscaled(200_000, noise=1)
    X = np.column_stack([X, np.arange(len(y)) % 5000 == 77])
    X, y = X[y.argsort()], (y + 30 * X[:, -1])[y.argsort()]
    model = LMSRegressor(max_iter=1).fit(X, y)
    assert model.n_iter_ == 1
    assert error(model, X, y) < 1.05
    assert model.coef_[-1] == pytest.approx(30, rel=0.1)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("n_rows", [3, 1000])
def test_a_rate_that_diverges_is_an_error_and_changes_nothing(method, n_rows):
    X, y = unscaled(n_rows)
    model = LMSRegressor(max_iter=5).fit(X, y)
    before, state = model.predict(X), model.state_
    with pytest.raises(ValueError, match=r"diverged at learning_rate=0.01. A rate under \S+e-16 is safe"):
        getattr(model.set_params(learning_rate=0.01), method)(X, y)
    assert_array_equal(model.predict(X), before)
    assert model.state_ is state


def test_running_out_of_passes_warns(monkeypatch):
    monkeypatch.setattr("fasttree.learners.lms.MOST_PASSES", 2)
    monkeypatch.setattr("fasttree.learners.lms.MOST_UPDATES", 1)
    with pytest.warns(ConvergenceWarning, match="after 2 passes"):
        LMSRegressor().fit(*load_diabetes(return_X_y=True))


def test_batches_at_a_fixed_rate_are_one_pass():
    rng = np.random.default_rng(0)
    X, y = rng.normal(2, 1, (90, 3)), rng.normal(size=90)
    model = LMSRegressor(learning_rate=0.02, shuffle=False)
    for rows in np.split(np.arange(90), [1, 2, 40]):
        model.partial_fit(X[rows], y[rows])
    assert_allclose([*model.coef_, model.intercept_], lms_weights(X, y, 0.02, 1), atol=1e-12)
    assert model.tree_.n_rows == [90]
    assert_allclose(model.tree_.moments, [[y.mean(), y.std()]])


def test_a_stream_of_single_unscaled_rows_converges():
    X, y = unscaled(400, noise=0.1)
    model = LMSRegressor()
    for row in range(400):
        model.partial_fit(X[[row]], y[[row]])
    assert error(model, X, y) < 0.012


def test_later_batches_may_bring_new_labels():
    rng = np.random.default_rng(0)
    effects, model = {"z": 1, "m": 5, "a": -3, "q": 10}, LMSRegressor()
    for labels in [[], ["z"], ["z", "m"], *[list(effects)] * 12]:
        X = pd.DataFrame({"kind": pd.Categorical(rng.choice(labels or [None], 500)), "x": rng.normal(size=500)})
        y = X.x + X.kind.astype(object).map(effects).astype(float).fillna(0)
        model.partial_fit(X[["x", "kind"]] if len(labels) > 1 else X, y)
    assert error(model, X, y) < 1e-3


@pytest.mark.parametrize("rate", [None, 1e-4])
def test_partial_fit_goes_on_after_loading_as_without(rate, tmp_path):
    X, y = mixed_table(1, 900)
    model = LMSRegressor(learning_rate=rate, max_iter=3).fit(X[:300], y[:300])
    save(model, tmp_path / "lms.json")
    loaded = load(tmp_path / "lms.json")
    for each in (model, loaded):
        each.partial_fit(X[300:600], y[300:600]).partial_fit(X[600:], y[600:])
    assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize("part", ["label_terms", "moments", "slopes", "counts"])
def test_a_damaged_state_is_refused(part):
    X, y = mixed_table(1, 100)
    model = LMSRegressor().partial_fit(X, y)
    model.state_[part] = model.state_[part][:-1]
    with pytest.raises(ValueError, match="state is damaged"):
        model.partial_fit(X, y)
