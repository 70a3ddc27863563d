"""TREPAN as its users meet it, and its sampler against exact distributions."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import TrepanClassifier
from fasttree.extraction.best_first import Growth
from fasttree.extraction.neighbors import find_neighbors
from fasttree.extraction.sampler import Sampler
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.tree import Tree

X, X_NEW = np.split(np.random.default_rng(0).random((5300, 5)), [300])


def two_of_three(X):
    return np.where((X[:, :3] > [0.3, 0.5, 0.7]).sum(axis=1) >= 2, "yes", "no")


def extract(box, X, y=None, **settings):
    return TrepanClassifier(box, **{"n_queries": 1500} | settings).fit(X, y)


def recording(box, batches):
    return lambda X: batches.append(X) or box(X)


@parametrize_with_checks(
    [TrepanClassifier(box, n_queries=100) for box in (DecisionTreeClassifier(random_state=0), GaussianNB())]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", ["neighbors", "marginals"])
def test_a_rule_is_recovered_from_few_rows_in_a_few_batches(sampler):
    batches = []
    model = TrepanClassifier(recording(two_of_three, batches), sampler=sampler).fit(X[:80])
    assert model.n_queries_ == sum(map(len, batches)) <= 20_080
    assert len(batches) <= 7
    assert (model.n_conditions_, model.get_n_leaves(), model.n_held_out_) == (3, 2, 8)
    assert model.fidelity(X_NEW) == np.mean(model.predict(X_NEW) == two_of_three(X_NEW)) > 0.995
    assert model.tree_.n_rows[0] == model.tree_.n_rows[1:].sum() == 72


def test_it_is_more_faithful_than_cart_of_the_same_size():
    def box(X):
        return X.sum(axis=1) > 2.5

    cart = DecisionTreeClassifier(max_leaf_nodes=17, random_state=0).fit(X, box(X))
    assert 1 - TrepanClassifier(box).fit(X).fidelity(X_NEW) < 0.75 * (1 - cart.score(X_NEW, box(X_NEW)))


@pytest.mark.parametrize(("budget", "test_size"), [(0, 4), (1, 4), (7, 2), (10**9, 3)])
def test_caps_hold(budget, test_size):
    model = extract(lambda X: X.sum(axis=1) > 2.5, X, max_conditions=budget, max_test_size=test_size)
    assert min(budget, 5) <= model.n_conditions_ <= budget
    assert model.tree_.tests.sizes.max() <= test_size


def test_fidelity_comes_from_rows_that_the_tree_never_met():
    rng = np.random.default_rng(1)
    table, batches = np.c_[np.arange(400), rng.integers(0, 1000, 400)], []
    noise = rng.integers(0, 2, 400)
    model = extract(recording(lambda X: noise[X[:, 0]], batches), table, max_conditions=500, validation_fraction=0.25)
    held = ~np.isin(table[:, 0], np.vstack(batches[1:])[:, 0]) & np.isin(table[:, 0], batches[0][300:, 0])
    assert held.sum() == model.n_held_out_ == 100
    assert model.fidelity_ == model.score(table[held], noise[held]) < 0.7 < model.score(table[~held], noise[~held])
    assert np.isnan(extract(two_of_three, X, validation_fraction=0, n_queries=0).fidelity_)


def test_each_way_to_give_a_box():
    X, y = load_wine(return_X_y=True, as_frame=True)
    unfitted = RandomForestClassifier(10, random_state=0)
    model = extract(unfitted, X, y)
    box = model.estimator_
    assert not hasattr(unfitted, "classes_")
    for same in (extract(box, X), extract(FrozenEstimator(box), X, y * 0), extract(box.predict, X, n_jobs=1)):
        assert fasttree.export_text(same) == fasttree.export_text(model)


def test_a_class_that_the_box_never_gives_keeps_its_column():
    y = np.where(np.arange(300) == 0, "never", two_of_three(X))
    model = extract(LogisticRegression(), X, y)
    assert model.classes_.tolist() == ["never", "no", "yes"]
    assert model.predict_proba(X)[:, 0].max() == 0
    assert model.score(X, y) > 0.8
    assert extract(lambda X: ["same"] * len(X), X).n_conditions_ == 0


def mixed_frame():
    rng = np.random.default_rng(1)
    gaps = np.where(rng.random(300) < 0.1, np.nan, 1)
    return pd.DataFrame(
        {
            "float32": (X[:, 0] * gaps).astype("float32"),
            "nullable": pd.array(X[:, 1] * gaps, "Float64"),
            "arrow": pd.array(X[:, 2] * gaps, "double[pyarrow]"),
            "count": pd.array((X[:, 3] * 9).round() * gaps, "Int16"),
            "halves": (X[:, 3] * 4).round() / 2,
            "huge": 2**60 + np.arange(300),
            "flag": X[:, 4] > 0.5,
            "level": pd.Categorical(rng.choice(["b", "a", None], 300), ["b", "unused", "a"], ordered=True),
            "text": pd.Series([f"t{i % 200}" for i in range(300)], dtype=object),
            "day": pd.date_range("2020", periods=300, tz="Europe/Paris"),
        }
    )


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_the_box_gets_the_callers_own_types_and_values(library):
    frame, batches = mixed_frame(), []
    convert = pytest.importorskip("polars").from_pandas if library == "polars" else pa.Table.from_pandas
    table = frame.copy() if library == "pandas" else convert(frame)

    def as_pandas(table):
        return table if library == "pandas" else table.to_pandas()

    model = extract(recording(lambda X: as_pandas(X).eval("flag & (float32 > 0.4)"), batches), table)
    assert model.fidelity_ == 1
    real, drawn = as_pandas(table), as_pandas(batches[1])
    assert type(batches[1]) is type(table)
    assert drawn.dtypes.equals(frame.dtypes) if library == "pandas" else batches[1].schema == table.schema
    for name in frame:
        is_new = ~drawn[name].dropna().isin(real[name].dropna())
        assert is_new.any() == (name in ("float32", "nullable", "arrow"))
        assert drawn[name].isna().mean() == pytest.approx(real[name].isna().mean(), abs=0.06)
    assert library != "pandas" or table.equals(frame)


@pytest.mark.parametrize("convert", [np.float32, sparse.csr_matrix, sparse.coo_array, lambda X: X.astype(object)])
def test_arrays_keep_their_type(convert):
    table, batches = convert(X), []
    model = extract(recording(lambda X: two_of_three(X.toarray() if sparse.issparse(X) else X), batches), table)
    assert {(batch.dtype, sparse.issparse(batch)) for batch in batches} == {(table.dtype, sparse.issparse(table))}
    assert model.score(X_NEW, two_of_three(X_NEW)) > 0.98


def test_a_saved_model_holds_no_box(tmp_path):
    model = extract(two_of_three, X)
    fasttree.save(model, path := tmp_path / "model.json")
    loaded = fasttree.load(path)
    assert "estimator" not in json.loads(path.read_bytes())["parameters"]
    assert (loaded.estimator, loaded.fidelity_, loaded.n_queries_) == (None, model.fidelity_, model.n_queries_)
    assert fasttree.export_python(loaded) == fasttree.export_python(model)
    with pytest.raises(ValueError, match="does not keep its box"):
        loaded.fit(X)
    with pytest.raises(ValueError, match="no box to compare with"):
        loaded.fidelity(X)
    assert_array_equal(loaded.set_params(estimator=two_of_three).fit(X).predict(X_NEW), model.predict(X_NEW))


@pytest.mark.parametrize(
    ("box", "n_rows", "message"),
    [
        (two_of_three, 5, "too few rows: 5"),
        (lambda X: 1 / 0, 300, "failed on 300 real rows: ZeroDivisionError"),
        (lambda Z: two_of_three(Z) if np.isin(Z, X).all() else {}["new"], 300, "newly drawn rows: KeyError: 'new'"),
        (lambda X: X[:, :2], 300, r"shape \(300, 2\) for 300 rows"),
        (lambda X: two_of_three(X)[1:], 300, r"shape \(299,\)"),
        (lambda X: None, 300, r"shape \(\)"),
        (lambda X: X[:, 0], 300, "not classes.*continuous"),
        (lambda X: [None] * len(X), 300, "not classes.*missing"),
        (LogisticRegression(), 300, "LogisticRegression is not fitted"),
        (LinearRegression(), 300, "is a regressor"),
        (LogisticRegression, 300, "must be a classifier or a function"),
    ],
)
def test_each_fault_is_named(box, n_rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        extract(box, X[:n_rows])


@pytest.mark.parametrize("name", ["max_conditions", "max_test_size", "n_queries", "sampler", "validation_fraction"])
def test_bad_parameters_are_named(name):
    with pytest.raises(ValueError, match=name):
        extract(two_of_three, X, **{name: -1})


def stump(m, conditions):
    tests = NodeTests.of([(m, conditions)], np.zeros(9, int))
    return Tree.from_splits(
        np.array([True, False, False]), tests, np.int64([4, 3, 1]), np.array([[2, 2.0], [1, 2], [1, 0]])
    )


def test_rows_for_a_leaf_have_its_exact_distribution():
    bits, is_category = np.array([[0, 0, 1, 1.0], [0, 1, 0, 1]]), np.ones(2, bool)
    either = stump(1, [Condition(column, 0.5, None, True, False) for column in (0, 1)])
    sampler = Sampler(bits, is_category, ~is_category, None, np.random.default_rng(0))
    counts = sampler.draw(either, np.int64([0, 9000, 0]), np.array([1, 0.75, 0.25])).values.sum(axis=0)
    assert 8800 < len(counts) <= 9000
    assert (counts.min(), np.mean(counts == 2)) == (1, pytest.approx(1 / 3, abs=0.02))


def test_only_the_default_sampler_keeps_dependence():
    table, correlations = np.c_[X[:, 0], 1e9 * X[:, 0] + 1e7 * X[:, 1]], []
    for sampler in ("neighbors", "marginals"):
        extract(recording(lambda X: X[:, 0] > 0.5, batches := []), table, sampler=sampler)
        correlations.append(np.corrcoef(batches[1].T)[0, 1])
        assert np.quantile(batches[1][:, 0], [0.1, 0.9]) == pytest.approx(np.quantile(X[:, 0], [0.1, 0.9]), abs=0.04)
    assert correlations == pytest.approx([1, 0], abs=0.1)


def test_the_leaves_with_most_disagreements_go_first():
    tree = stump(1, [Condition(0, 0.5, None, True, False)])
    growth = Growth(tree, np.array([1, 0.4, 0.6]), np.array([0, 0.2, 0.1]))
    assert growth.best_leaves().tolist() == [1]
    grown = growth.graft(growth.best_leaves(), tree)
    assert grown.tree.first_child.tolist() == [1, 3, -1, -1, -1]
    assert grown.reaches == pytest.approx([1, 0.4, 0.6, 0.3, 0.1])
    assert grown.priorities == pytest.approx([0, 0, 0.1, 0.1, 0])


def test_neighbors_match_a_plain_search():
    rng = np.random.default_rng(1)
    points = np.float32(rng.integers(0, 16, (200, 4)))
    distances = np.square(points[:, None] - points).sum(axis=2) + np.diag(np.full(200, np.inf))
    nearest = np.sort(distances)[:, :3]
    assert_array_equal(np.take_along_axis(distances, find_neighbors(points, 3, 200, rng), 1), nearest)
    assert np.take_along_axis(distances, find_neighbors(points, 3, 50, rng), 1).mean() < 1.6 * nearest.mean()
