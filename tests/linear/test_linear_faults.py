"""What all three learners must do with awkward data."""

import pickle
import signal
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from linear_twins import mixed_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks
from switching import kernels_for
from threadpoolctl import threadpool_limits

from fasttree import LMSRegressor, M5LinearRegressor, M5Regressor, export_text, load, save
from fasttree.kernels import instruction_sets

LEARNERS = [M5Regressor, M5LinearRegressor, LMSRegressor]
every_learner = pytest.mark.parametrize("learner", LEARNERS)


@parametrize_with_checks([learner() for learner in LEARNERS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def numbers(n_rows, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, np.abs(X[:, 0]) + 2 * X[:, 1] - X[:, 2] + rng.normal(0, 0.2, n_rows)


def fingerprint(model):
    tree = model.tree_
    return [
        array.tobytes() for array in (tree.tests.conditions, tree.equations.coefficients, tree.equations.intercepts)
    ]


@every_learner
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_the_targets_scale_and_level_change_nothing(learner, scale, shift):
    X, y = mixed_table(0, 1000)
    plain, moved = learner().fit(X, y), learner().fit(X, y * scale + shift)
    assert_array_equal(moved.apply(X), plain.apply(X))
    assert_allclose((moved.predict(X) - shift) / scale, plain.predict(X), atol=1e-5)


@every_learner
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e-250, 0), (1e306, 1.7e308), (1, 1e9)])
def test_a_columns_scale_and_level_change_nothing(learner, scale, shift):
    X, y = numbers(500)
    X, moved = X + 5, X.copy()
    moved[:, :2], moved[:, 2:] = X[:, :2] * scale + shift * 0.9, X[:, 2:]
    assert_allclose(learner().fit(moved, y).predict(moved), learner().fit(X, y).predict(X), atol=1e-4)


@every_learner
def test_dates_are_numbers(learner):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, 10**6, 500)
    X = pd.DataFrame({"when": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")})
    assert learner().fit(X, seconds / 3600).predict(X) == pytest.approx(seconds / 3600, abs=1e-3)


@every_learner
@pytest.mark.usefixtures("stays_sparse")
def test_threads_layouts_and_instruction_sets_give_one_model(native, learner):
    X, y = numbers(20_000, 120 if learner is not M5Regressor else 12)
    rng = np.random.default_rng(1)
    X[:, 3:] *= rng.random(X[:, 3:].shape) < 0.03
    X[rng.random(len(X)) < 0.1, 1] = np.nan
    X = X.astype(np.float32)
    settings = {"max_iter": 4} if learner is LMSRegressor else {}
    with kernels_for(instruction_sets()[0]), threadpool_limits(1):
        expected = fingerprint(learner(**settings, n_jobs=1).fit(X, y))
    for table in (X, np.asfortranarray(X, float), X[::-1].copy()[::-1], sparse.csr_array(X), pd.DataFrame(X)):
        assert fingerprint(learner(**settings, n_jobs=3).fit(table, y)) == expected


@every_learner
def test_rows_of_no_weight_are_dropped_and_even_weights_are_none(learner):
    X, y = mixed_table(1, 600)
    weights = np.arange(600) % 3 > 0
    X.loc[0, "b"], y[0] = np.inf, 1e200
    expected = fingerprint(learner().fit(X[weights], y[weights]))
    assert fingerprint(learner().fit(X, y, weights)) == expected
    assert fingerprint(learner().fit(X, y, weights / 400)) == expected


@pytest.mark.parametrize("learner", LEARNERS[:2])
def test_whole_weights_are_repeats_and_others_are_relative(learner):
    X, y = mixed_table(2, 500)
    weights = np.random.default_rng(0).integers(0, 4, 500)
    weighted, repeated = learner().fit(X, y, weights), learner().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-6)
    assert_array_equal(weighted.tree_.n_rows, repeated.tree_.n_rows)
    small, large = (learner().fit(X, y, (weights + 0.3) * scale).predict(X) for scale in (1e-6, 1e6 + 0.1))
    assert_allclose(small, large, atol=1e-6)


@every_learner
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0, 2.0]], [3.0]),
        ([[0.1]] * 9, np.arange(9) - 1.0),
        (np.arange(9)[:, None], [3.0] * 9),
        ([[np.nan]] * 2, [2.0, 4.0]),
        (pd.DataFrame({"kind": pd.Categorical([None, None], ["a"])}), [2.0, 4.0]),
    ],
)
def test_nothing_to_learn_gives_the_mean(learner, X, y):
    model = learner().fit(X, y)
    assert_allclose(model.predict(X), 3)
    assert len(model.tree_.equations.coefficients) == 0
    assert export_text(model)


@every_learner
def test_an_infinite_value_is_named(learner):
    X, y = mixed_table(0, 9000)
    X.loc[4321, "b"] = -np.inf
    with pytest.raises(ValueError, match="Column 'b' is infinite in row 4321"):
        learner().fit(X, y)


@every_learner
@pytest.mark.parametrize("rows_a_label", [1, 6])
def test_an_identifier_is_not_used(learner, rows_a_label):
    X, y = mixed_table(3, 1800)
    model = learner().fit(X.assign(id=[f"n{row // rows_a_label}" for row in range(1800)]), y)
    assert fingerprint(model) == fingerprint(learner().fit(X, y))


@every_learner
def test_thousands_of_labels_that_matter_share_terms(learner):
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(0, 2000, 30_000), rng.normal(0, 3, 2000)
    X = pd.DataFrame({"shop": pd.Categorical(shops), "x": rng.normal(size=30_000)})
    y = effects[shops] + X.x + rng.normal(0, 0.5, 30_000)
    model = learner().fit(X[:25_000], y[:25_000])
    assert len(model.tree_.equations.terms) <= 129
    assert model.score(X[25_000:], y[25_000:]) > 0.95


@every_learner
def test_columns_match_by_name_and_new_labels_count_as_missing(learner):
    X, y = mixed_table(4, 500)
    model = learner().fit(X, y)
    reordered = X[X.columns[::-1]].assign(size=X["size"].cat.reorder_categories(["S", "L", "M"]))
    assert_array_equal(model.predict(reordered), model.predict(X))
    assert_array_equal(model.predict(X.assign(colour=X.colour.fillna("new"))), model.predict(X))


@every_learner
def test_saved_pickled_and_memory_mapped_models_agree(learner, tmp_path):
    X, y = mixed_table(5, 500)
    model = learner().fit(X, y)
    expected = model.predict(X)
    save(model, tmp_path / "model.json")
    joblib.dump(model, tmp_path / "model.pkl")
    mapped = joblib.load(tmp_path / "model.pkl", mmap_mode="r")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), mapped):
        assert_array_equal(copy.predict(X), expected)
        assert_array_equal(getattr(copy, "coef_", 0), getattr(model, "coef_", 0))


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (M5Regressor(), (20_000, 300)),
        (M5LinearRegressor(), (3000, 2500)),
        (LMSRegressor(max_iter=10**9, tol=None), (1000, 10)),
    ],
)
def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was(model, shape):
    X, y = numbers(*shape)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    timer.join()
    assert not [name for name in vars(model) if name.endswith("_")]
    assert type(model)().fit(X[:200, :5], y[:200]).score(X[:200, :5], y[:200]) > 0.8


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        (M5Regressor, "split_exponent", 0.3),
        (M5Regressor, "min_samples_split", 1),
        (M5Regressor, "smooth", "yes"),
        (M5LinearRegressor, "ridge", -1),
        (M5LinearRegressor, "select_attributes", None),
        (LMSRegressor, "learning_rate", 0),
        (LMSRegressor, "learning_rate", "auto"),
        (LMSRegressor, "max_iter", 0),
        (LMSRegressor, "tol", np.nan),
    ],
)
def test_a_bad_parameter_is_named(learner, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        learner(**{name: value}).fit(*numbers(20))


@pytest.mark.parametrize("learner", [M5Regressor, M5LinearRegressor])
def test_a_difference_of_two_like_columns_is_not_dropped_as_collinear(learner):
    rng = np.random.default_rng(0)
    revenue = rng.normal(100, 20, 600)
    X = np.column_stack([revenue, revenue + rng.normal(0, 4, 600), rng.normal(size=600)])
    y = X[:, 0] - X[:, 1] + rng.normal(0, 0.5, 600)
    assert learner().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97
