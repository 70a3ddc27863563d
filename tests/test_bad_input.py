import numpy as np
import pandas as pd
import polars as pl
import pytest

from fasttree import ID2of3Classifier, MofNTreeClassifier, export_text

X = pd.DataFrame({"age": np.arange(80.0), "ward": ["1", "2"] * 40})
y = ((X.age > 40) & (X.ward == "1")).to_numpy()


@pytest.mark.parametrize("learner", [MofNTreeClassifier, ID2of3Classifier])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], y[:0]), "no rows"),
        ((X[[]], y), "no columns"),
        ((X, y[1:]), "X has 80 rows, but y has 79"),
        ((X, np.where(X.index == 7, np.nan, y)), "missing label .* row 7"),
        ((X, ["a", None] * 40), "missing label .* row 1"),
        ((X, ["a", np.nan] * 40), "missing label .* row 1"),
        ((X, pd.Series(["a", pd.NA] * 40, dtype="string")), "missing label .* row 1"),
        ((X, ["a", 1] * 40), "all text or all whole numbers"),
        ((X, X.age / 7), "continuous"),
        ((X, np.ones((80, 2))), "1d array"),
        ((X, y, np.where(X.index == 3, -1, 1)), "sample_weight is -1.0 in row 3"),
        ((X, y, np.where(X.index == 3, np.nan, 1)), "sample_weight is nan in row 3"),
        ((X, y, np.ones(5)), r"sample_weight has shape \(5,\)"),
        ((X, y, ["heavy"] * 80), "sample_weight must hold numbers"),
        ((X.assign(dose=[1.5, "n/a"] * 40), y), "Column 'dose' .* 'n/a'"),
        ((X.assign(tags=[[1]] * 80), y), "Column 'tags'"),
        ((X.assign(wave=1j), y), "Column 'wave'"),
        ((X[["age", "age"]], y), "more than one column called 'age'"),
        ((pl.from_pandas(X).lazy(), y), "lazy frame"),
        ((X.age, y), "2-dimensional|2D"),
    ],
)
def test_bad_training_data(learner, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learner().fit(*arguments)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[["ward"]], "lacks columns .* 'age'"),
        (np.ones((3, 5)), "X has 5 features"),
        (X.assign(age="old"), "Column 'age' held a number .* 'old'"),
        (X.assign(age=pd.Timestamp("2020")), "Column 'age' held a number"),
        (X.assign(ward=1), "Column 'ward' had categories such as '1'"),
    ],
)
def test_bad_data_to_predict(table, message):
    with pytest.raises(ValueError, match=message):
        MofNTreeClassifier().fit(X, y).predict(table)


def test_an_empty_column_of_any_type_is_missing():
    model = MofNTreeClassifier().fit(X, y)
    assert not model.predict(X.assign(age=None, ward=np.nan)).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_test_size", 0),
        ("max_test_size", 2.5),
        ("prune", "yes"),
        ("refine", 1),
        ("max_conditions", -1),
        ("max_bins", 1),
        ("max_bins", 10**6),
        ("criterion", "chi2"),
        ("max_depth", 0),
        ("min_samples_leaf", 0),
        ("min_samples_leaf", 1.5),
        ("class_weight", "even"),
        ("class_weight", {True: -1}),
        ("class_weight", {"yes": 2}),
        ("categorical_features", ["height"]),
        ("categorical_features", [2]),
        ("categorical_features", [True]),
        ("categorical_features", "ward"),
        ("random_state", -1),
        ("n_jobs", 0),
        ("verbose", -1),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=name):
        MofNTreeClassifier(**{name: value}).fit(X, y)


def test_huge_limits_are_no_limits():
    model = MofNTreeClassifier(max_test_size=10**30, max_depth=10**30).fit(X, y)
    assert export_text(model) == export_text(MofNTreeClassifier().fit(X, y))


def test_a_failed_fit_keeps_the_earlier_model():
    model = MofNTreeClassifier().fit(X, y)
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(max_depth=0).fit(X[["age"]], ~y)
    assert model.score(X, y) == 1
