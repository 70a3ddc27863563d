"""The faults of test_faults.py that any learner could have."""

import multiprocessing
import os
import signal
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor

import fasttree
from fasttree.cli.learners import LEARNERS

NAMES = [name for estimators in LEARNERS.values() for name in estimators.values()]
DISCRETE = {"ID3Classifier", "VersionSpaceClassifier"}
LINEAR = {"M5LinearRegressor", "LMSRegressor"}


def each(but=()):
    return pytest.mark.parametrize("name", [name for name in NAMES if name not in but])


def fit(name, X, is_positive, weights=None, **settings):
    model = getattr(fasttree, name)(**settings)
    return model.fit(X, 1.0 * np.asarray(is_positive) if is_regressor(model) else is_positive, weights)


def answers(model, X):
    return model.predict(X) > 0.5


def table(n_rows=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"count": rng.integers(0, 4, n_rows), "flag": rng.random(n_rows) < 0.5, "word": rng.choice([*"abc"], n_rows)}
    )
    return X, (X["flag"] & (X["word"] == "b")).to_numpy()


@each(but=DISCRETE)
@pytest.mark.parametrize(("low", "high"), [(0, 1e-12), (1.7e308, 1.75e308)])
def test_any_scale_splits(name, low, high):
    X = np.tile([low, high], 50)[:, None]
    assert_array_equal(answers(fit(name, X, X[:, 0] == high), X), X[:, 0] == high)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("Regressor")])
def test_tiny_targets(name):
    rng = np.random.default_rng(0)
    X = rng.random((500, 3))
    y = (X[:, 0] > 0.5) * X[:, 1] + rng.normal(0, 0.05, 500)
    usual, tiny = (getattr(fasttree, name)().fit(X, y * scale) for scale in (1, 1e-12))
    assert_array_equal(usual.apply(X), tiny.apply(X))
    assert_allclose(tiny.predict(X) * 1e12, usual.predict(X), atol=1e-4)


@each()
def test_columns_match_by_name_and_categories_by_label(name):
    X, y = table()
    model = fit(name, X.astype({"word": "category"}), y)
    other = X.astype({"word": pd.CategoricalDtype([*"zcba"])}).iloc[:, ::-1]
    assert_array_equal(model.predict(other), model.predict(X))
    assert_array_equal(model.predict(X.assign(word="new")), model.predict(X.assign(word=None)))


@each()
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_columns_of_one_type_match_by_name(name, convert):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 4)), columns=[*"abcd"], dtype=float)
    model = fit(name, convert(X), X["a"] > X["b"])
    assert_array_equal(answers(model, convert(X.assign(e=0.0)[[*"edcba"]])), X["a"] > X["b"])


# C4.5 and PART share a missing value out, and the M5 learners fill it in.
@each(but={*DISCRETE, *LINEAR, "M5Regressor", "C45Classifier", "PARTClassifier"})
def test_infinity_and_nan_part_ways_in_a_saved_model(name, tmp_path):
    X = np.tile([-np.inf, 2, np.inf, np.nan], 40)[:, None]
    fasttree.save(fit(name, X, np.isnan(X[:, 0])), tmp_path / "model.json")
    assert answers(fasttree.load(tmp_path / "model.json"), X[:4]).tolist() == [False, False, False, True]


@each(but={"VersionSpaceClassifier"})
def test_an_identifier_is_not_chosen(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(70_000).astype(str), "x": rng.integers(0, 2, 70_000)})
    model = fit(name, X, (X["x"] == 1) ^ (rng.random(70_000) < 0.1))
    assert model.tree_.used_columns().tolist() == [1]


@each()
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_extension_types(name, backend):
    X, y = table()
    plain = X.astype({"count": float, "flag": object}).mask(np.arange(600)[:, None] % [7, 11, 13] == 0)
    y = y & plain.iloc[:, 1:].notna().all(axis=1)
    extended = plain.convert_dtypes(dtype_backend=backend)
    assert_array_equal(fit(name, extended, y).predict(extended), fit(name, plain, y).predict(plain))


@each()
def test_strides_and_read_only_memory(name, tmp_path):
    X = np.random.default_rng(0).integers(0, 2, (300, 4))
    y = X[::-1, :2].all(axis=1).repeat(2)
    X.flags.writeable = y.flags.writeable = False
    joblib.dump(fit(name, X[::-1], y[::2]), tmp_path / "model")
    expected = fit(name, X[::-1].copy(), y[::2].copy()).predict(X)
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(X), expected)


@each()
def test_zero_weights_drop_rows_and_equal_ones_change_nothing(name):
    X, y = table()
    expected = fasttree.export_text(fit(name, X[1:], y[1:]))
    X.loc[0], y = [10**9, True, "stray"], np.append(True, y[1:])
    for weight in (1, 1 / 599):
        assert fasttree.export_text(fit(name, X, y, np.append(0, np.full(599, weight)))) == expected
    with pytest.raises(ValueError, match="zero"):
        fit(name, X, y, np.zeros(600))


@each()
def test_few_distinct_rows(name):
    X = np.random.default_rng(0).random((2000, 2)) < 0.5
    assert_array_equal(answers(fit(name, X, X.all(axis=1)), X), X.all(axis=1))


@each()
@pytest.mark.parametrize("X", [np.arange(40).reshape(20, 2), np.ones((20, 2), int), np.ones((1, 2), int)])
def test_one_leaf_models(name, X):
    model = fit(name, X, np.ones(len(X), bool))
    assert answers(model, X).all()
    for export in ("text", "rules", "sql", "python", "graphviz", "html"):
        assert getattr(fasttree, f"export_{export}")(model)


def print_each_model():
    return [fasttree.export_text(fit(name, *table(30_000), n_jobs=2)) for name in NAMES]


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    expected = print_each_model()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(print_each_model).get(120) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C")
@each(but={"VersionSpaceClassifier"})
def test_ctrl_c(name, request, ctrl_c_seconds):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 200, (100_000, 60), np.uint8), rng.random(100_000) < 0.5
    threads, sent = set(threading.enumerate()), []
    timer = threading.Timer(0.3, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT)))
    request.addfinalizer(timer.cancel)

    def fit_until_stopped():
        timer.start()
        while True:
            fit(name, X, y)

    with pytest.raises(KeyboardInterrupt):
        fit_until_stopped()
    assert time.monotonic() - sent[0] < ctrl_c_seconds
    timer.join()
    # A thread that was just starting ends by itself.
    for thread in set(threading.enumerate()) - threads:
        thread.join(ctrl_c_seconds)
    assert set(threading.enumerate()) <= threads
    assert len(fit(name, *table()).predict(table()[0])) == 600
