"""Faults that users of other tree libraries have met."""

import copy
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_array_equal
from sklearn.datasets import make_hastie_10_2
from sklearn.ensemble import AdaBoostClassifier

from fasttree import ID2of3Classifier, MofNTreeClassifier, export_text


@pytest.fixture(params=[MofNTreeClassifier, ID2of3Classifier])
def learner(request):
    return request.param


def column(*values, times=30):
    return np.tile(values, times)[:, None]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-30, 0.1, 7e20])
def test_the_printed_threshold_is_the_one_that_runs(learner, dtype, scale):
    X = (np.random.default_rng(0).random((500, 1)) * scale).astype(dtype)
    model = learner().fit(X, X[:, 0] > 0.7 * scale)
    name, operator, text = export_text(model).splitlines()[0].split()
    assert (name, operator) == ("x0", ">")
    for kind in (np.float32, np.float64):
        near = np.array([np.nextafter(kind(text), kind(-np.inf)), kind(text), np.nextafter(kind(text), kind(np.inf))])
        assert_array_equal(model.predict(near[:, None]), near.astype(float) > float(text))


@pytest.mark.parametrize(
    ("low", "high", "printed"),
    [
        (0, 1e-12, "5e-13"),
        (1.7e308, 1.75e308, "1.72e+308"),
        (-1.7e308, 1.7e308, "0"),
        (0, 5e-324, "0"),
        (1, np.nextafter(1, 2), "1"),
        (0.25, 0.75, "0.5"),
        (3, 4, "3"),
        (10, 190, "100"),
        (-np.inf, 2, "-inf"),
        (2, np.inf, "2"),
    ],
)
def test_any_scale_splits(learner, low, high, printed):
    X = column(low, high, high)
    model = learner().fit(X, X[:, 0] == high)
    assert export_text(model).splitlines()[0] == f"x0 <= {printed}"
    assert model.tree_.n_rows.tolist() == [90, 30, 60]


def test_a_rare_class_in_the_far_tail_is_found():
    X = np.random.default_rng(0).standard_normal((200_000, 3))
    y = X[:, 1] > np.sort(X[:, 1])[-31]
    model = MofNTreeClassifier().fit(X, y)
    assert (model.n_conditions_, model.score(X, y)) == (1, 1)


def test_columns_match_by_name(learner):
    X, y = twins.mixed_table(0, 500)
    for frame in (X, X.set_axis(range(8), axis=1)):
        model = learner().fit(frame, y)
        assert_array_equal(model.apply(frame.iloc[:, ::-1].assign(extra="x")), model.apply(frame))


def test_infinity_and_nan_part_ways(learner):
    X = column(-np.inf, 2, np.inf, np.nan)
    model = learner().fit(X, np.isnan(X[:, 0]))
    assert export_text(model).splitlines()[0] == "x0 is missing"
    assert model.predict(X[:4]).tolist() == [False, False, False, True]


def test_categories_match_by_label_and_new_ones_are_missing(learner):
    X = pd.DataFrame({"c": pd.Categorical(["a", "b", "c", None] * 30)})
    model = learner().fit(X, X.c.isna() | (X.c == "c"))
    new = pd.DataFrame({"c": pd.Categorical(["a", "b", "c", "new", None], ["new", "c", "b", "a"])})
    assert model.predict(new).tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("rows_a_level", [1, 6])
def test_an_identifier_is_not_chosen(rows_a_level):
    rng = np.random.default_rng(0)
    n = 70_000 * rows_a_level
    X = pd.DataFrame({"id": pd.Categorical(np.arange(n) % 70_000).rename_categories(str), "x": rng.integers(0, 3, n)})
    model = MofNTreeClassifier().fit(X, np.where(rng.random(n) < 0.5, X.x, rng.integers(0, 3, n)))
    assert model.feature_importances_.tolist() == [0, 1]


def test_strides_and_read_only_memory(learner, tmp_path):
    X, y = twins.mixed_table(0, 1000)
    X = X.iloc[:500, :6].to_numpy()
    X.flags.writeable = y.flags.writeable = False
    model = learner().fit(X[::-1], y[::2], (1.0 + y)[::2])
    assert twins.fingerprint(model) == twins.fingerprint(learner().fit(X[::-1].copy(), y[::2].copy(), 1 + y[::2]))
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("scale", [1, 0.37])
def test_rows_of_zero_weight_are_as_if_dropped(learner, scale):
    X, y = twins.mixed_table(0, 900, 3)
    X["town"] = X.town.cat.add_categories("nowhere")
    X.loc[0, ["a", "town"]] = 1e9, "nowhere"
    weights = np.where((y == 2) | (X.index == 0), 0, scale * (1 + X.index % 2))
    kept = weights > 0
    assert export_text(learner().fit(X, y, weights)) == export_text(learner().fit(X[kept], y[kept], weights[kept]))
    with pytest.raises(ValueError, match="weight is zero"):
        learner().fit(X, y, np.zeros(900))


def test_the_scale_of_relative_weights_does_not_matter(learner):
    X, y = twins.mixed_table(0, 900)
    assert twins.fingerprint(learner().fit(X, y, np.full(900, 1 / 900))) == twins.fingerprint(learner().fit(X, y))
    weights = np.random.default_rng(0).random(900)
    assert len({export_text(learner().fit(X, y, weights * scale)) for scale in (1, 2.0**-500, 2.0**500)}) == 1


def test_boosting_beats_one_stump():
    X, y = make_hastie_10_2(n_samples=4000, random_state=0)
    stump = MofNTreeClassifier(max_depth=1, max_test_size=1)
    boosted = AdaBoostClassifier(stump, n_estimators=40, random_state=0).fit(X[:2000], y[:2000])
    assert boosted.score(X[2000:], y[2000:]) > stump.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) + 0.1


@pytest.mark.parametrize("n_rows", [2000, 200_000])
@pytest.mark.parametrize("concept", [np.logical_and, np.logical_xor])
def test_few_distinct_rows(n_rows, concept):
    X = np.random.default_rng(0).random((n_rows, 2)) < 0.5
    assert MofNTreeClassifier().fit(X, concept(*X.T)).score(X, concept(*X.T)) == 1


def test_a_chain_five_thousand_deep():
    X, y = np.arange(5001.0)[:, None], np.arange(5001) % 2
    model = MofNTreeClassifier(**twins.PLAIN, max_bins=None).fit(X, y)
    assert model.get_depth() == 5000
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert twin.score(X, y) == 1
    assert export_text(model).count("\n") == 10_000
    assert model.decision_path(X).sum(axis=1).max() == 5001
    assert model.tree_.cut_back((model.tree_.first_child >= 0) & (model.tree_.depths() < 4000)).n_conditions == 4000


@pytest.mark.parametrize(
    ("X", "y"), [(column(1, 2, times=2), list("aaaa")), (np.ones((3, 2)), list("aba")), ([[np.nan]], ["a"])]
)
def test_one_leaf_models(learner, X, y):
    model = learner().fit(X, y)
    assert set(model.predict(X)) == {"a"}
    assert export_text(model).startswith("a  (")
    assert (model.n_conditions_, model.get_depth(), model.feature_importances_.sum()) == (0, 0, 0)


def fit_on_two_threads():
    return twins.fingerprint(MofNTreeClassifier(n_jobs=2).fit(*twins.mixed_table(0, 30_000)))


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    expected = fit_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_on_two_threads).get(60) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c(learner, n_jobs, ctrl_c_seconds):
    rng = np.random.default_rng(0)
    X, y = rng.random((150_000, 60), np.float32), rng.integers(0, 8, 150_000)
    model = learner(n_jobs=n_jobs, **({"prune": False, "refine": False} if learner is MofNTreeClassifier else {}))
    n_threads, sent = threading.active_count(), []
    timer = threading.Timer(0.5, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT)))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert time.monotonic() - sent[0] < ctrl_c_seconds
    timer.join()
    assert threading.active_count() <= n_threads
    assert not hasattr(model, "tree_")
    assert model.fit(X[:100], y[:100]).score(X[:100], y[:100]) == 1


def test_more_than_two_billion_cells():
    n_rows, n_columns = 2**21 + 5000, 1024
    X = np.zeros((n_rows, n_columns), np.uint8)
    X[-2000:, -1] = 1
    y = X[:, -1].copy()
    model = MofNTreeClassifier(**twins.PLAIN, max_depth=1).fit(X, y)
    assert export_text(model).splitlines()[0] == "x1023 > 0"
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("seed", range(8))
def test_no_silly_tests(learner, seed):
    X, y = twins.mixed_table(seed, 1200, 2 + seed % 3)
    model = learner(**({"prune": seed % 2 == 0} if learner is MofNTreeClassifier else {})).fit(X, y)
    tree = model.tree_
    assert tree.n_rows.min() > 0
    for node in np.flatnonzero(tree.first_child >= 0):
        conditions = tree.tests.conditions_of(node)
        assert 1 <= tree.tests.m[node] <= len(conditions)
        # A column gives one set of categories, or the two different ends of a range.
        assert len({(c.column, c.codes is None and c.negated) for c in conditions}) == len(conditions)
        assert len({(c.column, c.threshold) for c in conditions}) == len(conditions)
    text = export_text(model)
    assert not any(f"at least {n} of" in text for n in (0, 1))


@pytest.mark.parametrize(("m", "words"), [(1, "any of:"), (2, "at least 2 of:"), (3, "all of:")])
def test_a_test_reads_naturally(learner, m, words):
    X = np.tile(twins.truth_table(3), (30, 1)).astype(bool)
    lines = export_text(learner().fit(X, X.sum(axis=1) >= m)).splitlines()
    assert lines[:4] == [words, "  x0 is true", "  x1 is true", "  x2 is true"]
