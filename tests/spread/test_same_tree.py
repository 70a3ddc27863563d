"""Dask's threaded scheduler gives the local tree."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from spread_tables import assert_is_local_model, classes_of, in_parts, mixed_table

from fasttree import export_text, load, save
from fasttree.dask import DaskMofNTreeClassifier, DaskMofNTreeRegressor

UNEVEN = [0, 0.01, 0.1, 0.1, 0.45, 0.5, 0.8, 1]
UNPRUNED = {"prune": False, "refine": False, "max_depth": 3}
SETTINGS = {
    "defaults": {"max_depth": 4},
    "budget": {"max_conditions": 8, "max_depth": 3},
    "plain": UNPRUNED | {"max_test_size": 1, "min_samples_leaf": 0.05},
    "exact": UNPRUNED | {"max_bins": None, "max_test_size": 2},
    "wide codes": UNPRUNED | {"max_bins": 300, "random_state": 5},
}


def problem(estimator, n_rows=40_000):
    X, y = mixed_table(n_rows)
    return X, y if estimator is DaskMofNTreeRegressor else classes_of(y)


@pytest.fixture(params=[DaskMofNTreeClassifier, DaskMofNTreeRegressor])
def estimator(request):
    return request.param


@pytest.mark.parametrize("name", SETTINGS)
def test_uneven_and_empty_partitions(small_limits, estimator, name):
    X, y = problem(estimator)
    assert_is_local_model(estimator(**SETTINGS[name]).fit(in_parts(X, UNEVEN), in_parts(y, UNEVEN)), X, y)


@pytest.mark.parametrize("weighing", ["repeats", "relative", "equal"])
def test_weights_in_other_partitions(small_limits, estimator, weighing):
    X, y = problem(estimator)
    rng = np.random.default_rng(0)
    weights = {"repeats": rng.integers(0, 4, len(y)), "relative": rng.lognormal(size=len(y)), "equal": y.notna() / 7}
    weights = np.asarray(weights[weighing]) * (X.index >= 5000)
    model = estimator(max_conditions=6, max_depth=2)
    if estimator is DaskMofNTreeClassifier:
        model.set_params(class_weight="balanced" if weighing == "relative" else {"low": 0, "mid": 2})
    model.fit(in_parts(X, UNEVEN), in_parts(y, [0.3]), da.from_array(weights, 7001))
    assert_is_local_model(model, X, y, weights)


def test_a_large_array_with_the_real_limits(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(220_000, 6)).astype(np.float32)
    X[:, 5] = rng.integers(0, 5, len(X))
    y = 1e9 + ((X[:, :4] > 0).sum(axis=1) >= 2) + (X[:, 5] == 3) + np.rint(X[:, 4])
    model = estimator(categorical_features=[5], max_depth=5).fit(da.from_array(X, (70_000, 4)), y)
    assert_is_local_model(model, X, y)
    lazy = model.predict(da.from_array(X, (50_000, 2)))
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy.compute(), model.to_local().predict(X))


def test_a_tree_with_no_depth_limit(small_limits, estimator):
    X, y = problem(estimator, 1500)
    model = estimator(prune=False, refine=False, max_test_size=2).fit(in_parts(X, [0.4]), y)
    assert_is_local_model(model, X, y)


def test_a_far_target(small_limits):
    X, y = mixed_table(5000)
    y += 1e12 * X["flag"]
    assert_is_local_model(DaskMofNTreeRegressor(**UNPRUNED).fit(in_parts(X, [0.4]), y), X, y)


@pytest.mark.parametrize("weighing", ["none", "repeats", "relative"])
def test_stray_targets(small_limits, weighing):
    X, y = mixed_table(5000)
    y.iloc[[7, 2500, 4999]] = 1e9, -1e5, 1e7
    weights = {"none": None, "repeats": np.arange(5000) % 3, "relative": np.linspace(0.5, 2, 5000)}[weighing]
    model = DaskMofNTreeRegressor(max_depth=3).fit(in_parts(X, UNEVEN), y, weights)
    assert model.n_conditions_ > 3
    assert_is_local_model(model, X, y, weights)


def test_a_small_table(estimator):
    X, y = problem(estimator, 600)
    parts = in_parts(X, UNEVEN).map_partitions(
        lambda part: part.assign(code=part["code"].cat.remove_unused_categories())
    )
    assert_is_local_model(estimator(refine=False).fit(parts, in_parts(y, [0.5])), X, y)


def test_parquet_and_unknown_lengths(small_limits, tmp_path):
    X, y = problem(DaskMofNTreeClassifier)
    in_parts(X.drop(columns="code").assign(y=y), UNEVEN).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame, kept = frame[frame["count"] != 2], X["count"] != 2
    model = DaskMofNTreeClassifier(**UNPRUNED).fit(frame.drop(columns="y"), frame["y"])
    assert_is_local_model(model, X.drop(columns="code")[kept], y[kept])
    model.fit(frame[["a", "b"]].values, (frame["y"] == "low").astype(bool).values)
    assert_is_local_model(model, X.loc[kept, ["a", "b"]].to_numpy(), y[kept] == "low")


def test_shuffled_rows_keep_their_targets(small_limits):
    X, _ = mixed_table(20_000)
    frame = dd.from_pandas(X.assign(y=X["a"] > 0.5), 5).shuffle("count", ignore_index=True)
    model = DaskMofNTreeClassifier().fit(frame.drop(columns="y"), frame["y"])
    assert model.n_conditions_ == 1
    assert model.to_local().score(X, X["a"] > 0.5) == 1


def test_lazy_predictions_of_a_frame(tmp_path):
    X, y = problem(DaskMofNTreeClassifier, 800)
    model = DaskMofNTreeClassifier(refine=False).fit(X, y)
    parts, local = in_parts(X.iloc[:, ::-1], UNEVEN), model.to_local()
    assert model.predict(parts).compute().tolist() == local.predict(X).tolist()
    assert model.apply(parts).compute().tolist() == local.apply(X).tolist()
    pd.testing.assert_frame_equal(
        model.predict_proba(parts).compute(), pd.DataFrame(local.predict_proba(X), columns=local.classes_)
    )
    save(model, tmp_path / "model.json")
    assert export_text(load(tmp_path / "model.json")) == export_text(model)


def test_lazy_probabilities_of_an_array():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = DaskMofNTreeClassifier().fit(X, np.digitize(X[:, 0], [-1, 1]))
    lazy = model.predict_proba(da.from_array(X, ((100, 0, 200), 2)))
    assert lazy.shape == (300, 3)
    np.testing.assert_array_equal(lazy.compute(), model.predict_proba(X))


def test_a_table_that_changes_is_refused(small_limits):
    X = da.zeros((5000, 3), chunks=(1000, 3)).map_blocks(lambda block: np.random.default_rng().random(block.shape))
    with pytest.raises(ValueError, match=r"X has other rows each time.*persist"):
        DaskMofNTreeClassifier().fit(X, np.arange(5000) % 2)


def test_bad_input_is_named(small_limits):
    X, y = mixed_table(4000)
    parts, fit = in_parts(X, [0.5]), DaskMofNTreeRegressor().fit
    with pytest.raises(ValueError, match="X has 4,000 rows, but y has 3,999"):
        fit(parts, in_parts(y[1:], [0.5]))
    with pytest.raises(ValueError, match="starts at row 2,000: y is nan in row 500"):
        fit(parts, y.mask(y.index == 2500))
    with pytest.raises(ValueError, match="weight is zero"):
        fit(parts, y, 0)
    with pytest.raises(ValueError, match="no rows"):
        fit(in_parts(X[:0], [0.5]), y[:0])
    with pytest.raises(ValueError, match="two dimensions"):
        fit(parts["a"], y)
    mixed = pd.DataFrame({"dose": pd.Series([1.5] * 2000 + ["high"] * 2000, dtype=object)})
    with dask.config.set({"dataframe.convert-string": False}):
        parts = in_parts(mixed, [0.5])
    with pytest.raises(ValueError, match=r"'dose' holds values of different kinds.*1.5 and 'high'"):
        fit(parts, y)


@pytest.mark.parametrize("weighing", ["none", "repeats", "relative"])
def test_copied_rows_across_partitions(small_limits, estimator, weighing):
    X, y = problem(estimator, 8000)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.append(rng.integers(0, 8000, 12_000), np.full(3000, 7)))
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    weights = {"none": None, "repeats": rng.integers(1, 900, len(y)), "relative": rng.lognormal(size=len(y))}[weighing]
    assert_is_local_model(estimator(max_depth=3).fit(in_parts(X, UNEVEN), y, weights), X, y, weights)


def test_a_rare_class_is_set_apart(small_limits):
    X = np.random.default_rng(0).random((30_000, 5))
    y = np.where(X[:, 2:4].min(axis=1) > 0.97, 2, X[:, 0] + X[:, 1] > 1)
    model = DaskMofNTreeClassifier(max_depth=4).fit(da.from_array(X, (7000, 5)), y)
    assert np.mean(model.to_local().predict(X[y == 2]) == 2) > 0.9
    assert_is_local_model(model, X, y)


def test_outliers_with_a_cause_are_set_apart(small_limits):
    X = np.random.default_rng(0).random((8000, 5))
    y = np.where(X[:, 2] >= np.sort(X[:, 2])[-7], 1000, X[:, 0] + X[:, 1])
    model = DaskMofNTreeRegressor(max_depth=4).fit(da.from_array(X, (3000, 5)), y)
    assert np.median(model.to_local().predict(X[y == 1000])) > 900
    assert_is_local_model(model, X, y)
