"""M5' and the linear regression that it builds on."""

import numpy as np
import pandas as pd
import pytest
from linear_twins import mixed_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fasttree import M5LinearRegressor, M5Regressor

PLAIN = {"linear_leaves": False, "smooth": False}


def test_a_line_without_noise_prunes_to_one_model():
    x = np.linspace(-3, 8, 200)[:, None]
    model = M5Regressor().fit(x, 2 * x[:, 0] + 1)
    assert model.get_n_leaves() == 1
    assert_allclose(model.predict([[0], [100]]), [1, 201])


def test_nodes_describe_the_rows_that_reach_them():
    X, y = mixed_table(0, 5000)
    model = M5Regressor(**PLAIN).fit(X, y)
    masks = model.decision_path(X).toarray().T.astype(bool)
    assert_array_equal(model.tree_.n_rows, masks.sum(axis=1))
    assert_allclose(model.tree_.moments, [(y[mask].mean(), y[mask].std()) for mask in masks], atol=1e-12)
    assert_allclose(model.predict(X), pd.Series(y).groupby(model.apply(X)).transform("mean"), atol=1e-12)


@pytest.mark.parametrize("settings", [{}, PLAIN])
def test_missing_values_act_as_the_listed_fills(settings):
    X, y = mixed_table(1, 1000)
    model = M5Regressor(**settings).fit(X, y)
    fills = {X.columns[column]: fill for column, fill in model.tree_.equations.fills.items()}
    fills["colour"] = model.schema_.categories[1].labels[fills["colour"] - 1]
    assert (fills["a"], fills["colour"]) == (pytest.approx(X.a.mean()), X.colour.mode()[0])
    assert_array_equal(
        model.predict(X.fillna({name: fills[name] for name in ["a", "colour", "rare"]})), model.predict(X)
    )


@pytest.mark.parametrize("pair", [(0, 1e-12), (1.7e308, 1.75e308), (-1.7e308, 1.7e308), (1, np.nextafter(1, 2))])
def test_any_two_values_can_be_parted(pair):
    X, y = np.repeat(pair, 10)[:, None], np.repeat([0.0, 1.0], 10)
    assert_array_equal(M5Regressor(**PLAIN).fit(X, y).predict(X), y)
    assert_allclose(M5Regressor().fit(X, y).predict(X), y, atol=1e-6 if pair[0] != 1 else 1)


def test_a_plain_tree_takes_infinities():
    X, y = np.tile([-np.inf, 1, 3, np.inf, np.nan], 20)[:, None], np.tile([5.0, 0, 2, 9, 7], 20)
    assert_array_equal(M5Regressor(**PLAIN, prune=False).fit(X, y).predict(X), y)


def test_millions_of_even_steps_can_be_split():
    x = np.linspace(0, 1, 1_100_000)[:, None]
    assert M5Regressor(**PLAIN).fit(x, x[:, 0] > 0.5).get_n_leaves() == 2


def test_few_distinct_rows_are_learned_exactly():
    X = np.random.default_rng(0).random((2000, 2)) < 0.5
    assert_allclose(M5Regressor(smooth=False).fit(X, X.all(axis=1)).predict(X), X.all(axis=1), atol=1e-9)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.99])
@pytest.mark.parametrize("n_others", [0, 10])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_rare_flags_are_used(share, n_others, convert):
    rng = np.random.default_rng(0)
    flags, others = rng.random((5000, 8)) < share, rng.normal(size=(5000, n_others))
    X, y = convert(np.hstack([others, flags])), flags[:, :3] @ [6, 6, -6] + others.sum(axis=1)
    assert M5Regressor().fit(X, y + rng.normal(size=5000)).score(X, y) > 0.99


def test_a_plain_tree_sets_rare_labels_apart():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(5000), "plan": rng.choice([*"abc"], 5000, p=[0.01, 0.98, 0.01])})
    y = X.plan.map({"a": 30, "b": 0, "c": -20}) + rng.normal(size=5000)
    model = M5Regressor(**PLAIN).fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (3, pytest.approx(0.93, abs=0.02))


def test_many_weak_flags_add_up():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 100)) < 0.03
    assert M5Regressor().fit(X, X.sum(axis=1) + rng.normal(0, 0.3, 2000)).score(X, X.sum(axis=1)) > 0.98


def test_rare_flags_explain_nothing_of_a_heavy_tail():
    rng = np.random.default_rng(0)
    X, y = rng.random((25_000, 8)) < 0.01, rng.lognormal(0, 1.5, 25_000)
    assert M5Regressor().fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) > -0.01


def test_a_wide_sparse_table():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(4000, 3))
    rare = sparse.coo_array((np.ones(200_000), (rng.integers(0, 4000, 200_000), rng.integers(0, 20_000, 200_000))))
    X, y = sparse.hstack([rare, dense]).tocsr(), np.abs(dense[:, 0]) + dense[:, 1] + rng.normal(0, 0.2, 4000)
    assert M5Regressor().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9
    with pytest.raises(ValueError, match=r"at most 4,096.*LMSRegressor"):
        M5LinearRegressor().fit(X, y)


def test_a_node_with_too_many_terms_keeps_those_tested_highest():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 900))
    y = 3 * X[:, -1] + rng.normal(size=6000)
    assert len(np.unique(M5Regressor(**PLAIN, prune=False).fit(X, y).tree_.tests.conditions["column"])) > 512
    model = M5Regressor().fit(X, y)
    fresh = rng.normal(size=(500, 900))
    assert model.score(fresh, 3 * fresh[:, -1]) > 0.9


def test_coefficients_are_in_the_users_units():
    X, y = mixed_table(2, 2000)
    model = M5LinearRegressor().fit(X.assign(same=1), y)
    assert_array_equal(np.isnan(model.coef_), [0, 1, 0, 0, 0, 1, 0, 0])
    assert model.coef_[-1] == 0
    numbers = X.drop(columns=["colour", "size"]).astype(float)
    expected = model.intercept_ + numbers.fillna(numbers.mean()) @ model.coef_[[0, 2, 3, 4, 6]]
    for name, effects in model.category_coef_.items():
        expected += [effects.get(label, effects[None]) for label in X[name]]
    assert_allclose(model.predict(X.assign(same=1)), expected)
    assert not hasattr(model, "feature_importances_")
    assert not hasattr(M5LinearRegressor(), "coef_")


@pytest.mark.parametrize("selects", [False, True])
def test_copies_of_a_column_and_more_columns_than_rows(selects):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 2))[:, [0, 0, 1]]
    model = M5LinearRegressor(select_attributes=selects, ridge=0).fit(X, 2 * X[:, 0] + X[:, 2])
    assert_allclose([model.coef_[:2].sum(), model.coef_[2]], [2, 1])
    X, y = rng.normal(size=(10, 40)), rng.normal(size=10)
    assert_allclose(M5LinearRegressor(select_attributes=selects).fit(X, y).predict(X), y.mean() if selects else y)


def test_a_coefficient_past_the_largest_float_is_refused():
    x = np.arange(20.0)
    with pytest.raises(ValueError, match="too large for a float"):
        M5LinearRegressor().fit(x[:, None] * 1e-200, x * 1e200)
