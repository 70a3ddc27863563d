"""FeatureConstructor as a transformer, and on whole problems."""

import pickle

import concepts
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from fasttree import AQClassifier, FeatureConstructor, read_table
from fasttree.learners.feature_methods import METHODS

each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def bits():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (600, 5)), columns=list("abcde"))
    return X, (X.a & ~X.b | X.c & X.d) & 1


@estimator_checks.parametrize_with_checks([FeatureConstructor(), FeatureConstructor("dci", prune=False)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_checks_of_names_and_output(name):
    getattr(estimator_checks, name)("FeatureConstructor", FeatureConstructor("fringe", prune=False))


@pytest.mark.parametrize("method", ["fringe", "symmetric_fringe", "dual_fringe", "citre", "ci", "cat", "lfc", "hci"])
@pytest.mark.parametrize("seed", range(3))
def test_logical_methods_halve_the_tree_of_a_random_dnf(method, seed):
    dnf = concepts.random_dnf(seed, 40, 6 + seed)
    # The dual form is made for a CNF.
    concept = (lambda X: ~dnf(X)) if method == "dual_fringe" else dnf
    training, held_out = concepts.draw(concept, 3000, 40), concepts.draw(concept, 3000, 40, seed=1)
    plain = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(*training)
    model = make_pipeline(FeatureConstructor(method), DecisionTreeClassifier(criterion="entropy", random_state=0))
    assert model.fit(*training).score(*held_out) >= 0.98
    assert model[-1].get_n_leaves() <= plain.get_n_leaves() / 2


@pytest.mark.parametrize(("number", "feature", "n_rules"), [(1, "(a1 = a2)", 2), (2, "count(a1 is 1, ", 1)])
def test_dci_then_aq_solves_the_monks_problems(data_folder, number, feature, n_rules):
    X, X_test = (read_table(data_folder / f"classic/monks-{number}.{part}.arff") for part in ("train", "test"))
    y, y_test = X.pop("class"), X_test.pop("class")
    model = make_pipeline(FeatureConstructor("dci"), AQClassifier()).fit(X, y)
    assert model.score(X_test, y_test) == 1
    assert [name[: len(feature)] for name in model[0].new_feature_names_] == [feature]
    assert model[1].n_rules_ == n_rules + 1


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("dtype", ["int64", "category"])
def test_dci_then_aq_on_generated_monks(number, dtype):
    X, y = concepts.monks(number)
    X, rows = X.astype(dtype), np.random.default_rng(0).permutation(len(y))[:170]
    assert make_pipeline(FeatureConstructor("dci"), AQClassifier()).fit(X.iloc[rows], y[rows]).score(X, y) == 1


def test_names_say_what_the_columns_hold(bits):
    X, y = bits
    model = FeatureConstructor().fit(X, y)
    assert sorted(model.new_feature_names_) == ["(a and not b)", "(c and d)"]
    assert model.feature_sizes_ == [2, 2]
    result = model.transform(X[::-1][list("edcba")])
    assert list(result) == list(model.get_feature_names_out()) == [*"abcde", *model.new_feature_names_]
    assert result["(a and not b)"].equals(((X.a == 1) & (X.b == 0))[::-1])
    assert "(x0 and not x1)" in FeatureConstructor().fit(X.to_numpy(), y).get_feature_names_out()
    assert "(p and not q)" in FeatureConstructor().fit(X.to_numpy(), y).get_feature_names_out(list("pqrst"))


def test_a_name_that_is_taken_is_not_repeated(bits):
    X, y = bits
    result = FeatureConstructor().fit_transform(X.rename(columns={"e": "(c and d)"}), y)
    assert result["(c and d)'"].equals((X.c & X.d) == 1)


def test_each_kind_of_table_comes_back_in_kind(bits):
    X, y = bits
    expected = FeatureConstructor().fit_transform(X, y).to_numpy(float)
    for given in (X.to_numpy(np.uint8), X.to_numpy(bool), X.to_numpy(np.float32)):
        result = FeatureConstructor().fit_transform(given, y)
        assert result.dtype == given.dtype
        assert_array_equal(result, expected)
    assert_array_equal(FeatureConstructor().fit_transform(sparse.csc_array(X.to_numpy()), y).toarray(), expected)
    for given in (pl.from_pandas(X), pa.table(X)):
        result = FeatureConstructor().fit_transform(given, y)
        assert type(result) is type(given)
        assert_array_equal(result.to_pandas().to_numpy(float), expected)
    for output in ("pandas", "polars"):
        for given in (X, X.to_numpy()):
            result = FeatureConstructor().set_output(transform=output).fit_transform(given, y)
            assert type(result).__module__.startswith(output)
            assert_array_equal(result.to_numpy().astype(float), expected)


@each_method
def test_a_mixed_table_keeps_its_columns_and_gets_new_distinct_ones(method):
    X, y = twins.mixed_table(1, 1500, 3)
    before = X.copy()
    model = FeatureConstructor(method, prune=False, max_rounds=2).fit(X, y)
    result = pickle.loads(pickle.dumps(model)).transform(X)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_frame_equal(result[list(X)], X)
    pd.testing.assert_frame_equal(model.transform(X[7:8]), result[7:8])
    added = result[model.new_feature_names_]
    assert (added.nunique() > 1).all()
    flags = added.select_dtypes(bool).to_numpy(bool)
    assert np.unique(flags ^ flags[0], axis=1).shape == flags.shape


def test_numbers_categories_and_missing_values_in_one_feature():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 90, 3000), "ward": rng.choice(list("xyz"), 3000)})
    X["dose"], X["smokes"], X["old"] = rng.choice([1.0, 2.0, np.nan], 3000), *(rng.random((2, 3000)) < 0.5)
    first, second = (X.age > 60) & (X.ward == "y") & X.dose.isna(), X.smokes & ~X.old
    result = FeatureConstructor().fit_transform(X, first | second)
    assert result["(age > 60 and ward is y and (dose is missing))"].equals(first)


@each_method
def test_noise_gives_no_features(method):
    X, y = concepts.draw(concepts.parity(1), 300, 12, noise=0.5)
    assert_array_equal(FeatureConstructor(method).fit_transform(X, y), X)


@each_method
@pytest.mark.parametrize(("X", "y"), [([[1.0]], [3]), ([[1], [1]], [3, 4]), ([[1], [2]], [3, 3]), ([[1], [2]], [3, 4])])
def test_nothing_to_construct(method, X, y):
    assert_array_equal(FeatureConstructor(method, prune=False).fit_transform(X, y), X)


@each_method
def test_threads_and_layout_do_not_change_the_features(method):
    X, y = concepts.draw(concepts.majority(5), 6000, 10, noise=0.02)
    one = FeatureConstructor(method, max_rounds=3, n_jobs=1).fit(X, y)
    two = FeatureConstructor(method, max_rounds=3, n_jobs=2).fit(np.asfortranarray(X, np.float32), y)
    assert one.new_feature_names_ == two.new_feature_names_


@each_method
def test_the_cap_on_features(method):
    X, y = concepts.draw(concepts.multiplexer(2), 800, 10)
    assert len(FeatureConstructor(method, max_features=2, prune=False).fit(X, y).features_) <= 2


@pytest.mark.parametrize(
    ("name", "compute", "threshold"),
    [
        ("(a > c)", lambda X: X.a > X.c, 0.5),
        ("(a + c)", lambda X: X.a + X.c, 0.7),
        ("(b - d)", lambda X: X.b - X.d, 1),
        ("(a * b)", lambda X: X.a * X.b, 0),
        ("max(a, b, c)", lambda X: X[["a", "b", "c"]].max(axis=1, skipna=False), 1),
        ("min(a, b, c)", lambda X: X[["a", "b", "c"]].min(axis=1, skipna=False), -1),
        ("mean(a, b, c)", lambda X: (X.a + X.b + X.c) / 3, 0),
    ],
)
def test_dci_finds_each_operator(name, compute, threshold):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 5)), columns=list("abcde"))
    X.iloc[:10, 0] = np.nan
    assert_allclose(FeatureConstructor("dci").fit_transform(X, compute(X) > threshold)[name], compute(X))


def test_xofn_gives_the_count_that_decides():
    X = concepts.draw(concepts.parity(1), 1500, 10)[0]
    counts = X[:, :5].sum(axis=1)
    model = FeatureConstructor("xofn").fit(X, (counts == 1) | (counts >= 4))
    (name,) = model.new_feature_names_
    assert name in ("count(x0, x1, x2, x3, x4)", "count(not x0, not x1, not x2, not x3, not x4)")
    assert_array_equal(model.transform(X)[:, -1], 5 - counts if "not" in name else counts)


def test_mofn_names_its_test():
    X, y = concepts.draw(concepts.majority(3), 500, 8)
    result = FeatureConstructor("mofn").set_output(transform="pandas").fit_transform(X, y)
    assert list(result)[8:] in (["(at least 2 of: x0, x1, x2)"], ["(at least 2 of: not x0, not x1, not x2)"])
    assert len(set(result.iloc[:, 8] == y)) == 1


@pytest.mark.parametrize(
    "bad", [{"method": "best"}, {"max_features": 0}, {"positions": "leaf"}, {"feature_filter": 3}, {"beam_width": 0}]
)
def test_bad_parameters_are_named(bits, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        FeatureConstructor(**bad).fit(*bits)
