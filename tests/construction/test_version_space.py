"""Find-S, List-then-Eliminate and Candidate Elimination."""

import itertools

import numpy as np
import pandas as pd
import pytest
from faulty_checks import faulty_checks
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import VersionSpaceClassifier, export_text, load, save

DOMAINS = {
    "Sky": ["Sunny", "Cloudy", "Rainy"],
    "Temp": ["Warm", "Cold"],
    "Humidity": ["Normal", "High"],
    "Wind": ["Strong", "Weak"],
    "Water": ["Warm", "Cool"],
    "Forecast": ["Same", "Change"],
}
S = {"Sky": "Sunny", "Temp": "Warm", "Wind": "Strong"}
METHODS = ["candidate_elimination", "list_then_eliminate"]


def days(*rows):
    frame = pd.DataFrame([row.split() for row in rows], columns=list(DOMAINS))
    return frame.astype({name: pd.CategoricalDtype(values) for name, values in DOMAINS.items()})


X = days(
    "Sunny Warm Normal Strong Warm Same",
    "Sunny Warm High Strong Warm Same",
    "Rainy Cold High Strong Warm Change",
    "Sunny Warm High Strong Cool Change",
)
Y = np.array(["yes", "yes", "no", "yes"])
NEW = days("Sunny Warm Normal Strong Cool Change", "Rainy Cold Normal Weak Warm Same", "Sunny Cold High Weak Warm Same")


# The checks' labels are not conjunctions, which only an unchecked Find-S accepts.
@parametrize_with_checks(
    [VersionSpaceClassifier(method="find_s", check_consistency=False)], expected_failed_checks=faulty_checks
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_find_s_in_any_order():
    for order in map(list, itertools.permutations(range(4))):
        model = VersionSpaceClassifier(method="find_s").fit(X.iloc[order], Y[order])
        assert (model.specific_boundary_, model.general_boundary_) == ([S], None)
    assert model.decide(NEW).tolist() == ["yes", "no", "no"]


def test_six_of_973_hypotheses_survive():
    model = VersionSpaceClassifier(method="list_then_eliminate").fit(X, Y)
    assert (model.n_listed_, len(model.hypotheses_)) == (973, 6)


@pytest.mark.parametrize("method", METHODS)
def test_the_boundaries_after_each_row(method):
    two, three, four = (VersionSpaceClassifier(method=method).fit(X[:n], Y[:n]) for n in (2, 3, 4))
    assert two.general_boundary_ == [{}]
    assert two.decide(X).tolist() == ["yes", "yes", "undecided", "undecided"]
    assert three.general_boundary_ == [{"Sky": "Sunny"}, {"Temp": "Warm"}, {"Forecast": "Same"}]
    assert (four.specific_boundary_, four.general_boundary_) == ([S], [{"Sky": "Sunny"}, {"Temp": "Warm"}])


def test_undecided_rows_show_in_each_answer_and_survive_saving(tmp_path):
    save(VersionSpaceClassifier().fit(X, Y), tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.decide(NEW).tolist() == ["yes", "no", "undecided"]
    assert model.predict(NEW).tolist() == ["yes", "no", "no"]
    assert model.predict_proba(NEW).tolist() == [[0, 1], [1, 0], [0.5, 0.5]]
    assert (model.specific_boundary_, len(model.general_boundary_), model.n_rules_) == ([S], 2, 3)
    assert "(support 0 rows, 0.0%; estimate 50.0%)\n  if   undecided is true" in export_text(model)


def holds(hypothesis, row):
    return hypothesis is not None and all(row[name] == value for name, value in hypothesis.items())


def is_under(specific, general):
    return specific is None or (general is not None and general.items() <= specific.items())


@pytest.mark.parametrize("seed", range(30))
def test_the_hypotheses_between_the_boundaries_are_those_that_fit(seed):
    rng = np.random.default_rng(seed)
    domains = {name: list(range(rng.integers(1, 4))) for name in "abcd"}
    table = pd.DataFrame(
        {name: pd.Categorical.from_codes(rng.integers(-1, len(values), 8), values) for name, values in domains.items()}
    )
    choices = itertools.product(*([None, *values] for values in domains.values()))
    language = [None, *({k: v for k, v in zip(domains, each, strict=True) if v is not None} for each in choices)]
    target = dict.fromkeys(rng.choice(list(domains), seed % 4, replace=False), 0)
    rows = table.to_dict("records")
    y = np.array([holds(target, row) for row in rows])
    fitting = [each for each in language if [holds(each, row) for row in rows] == y.tolist()]

    listed = VersionSpaceClassifier(method="list_then_eliminate").fit(table, y)
    assert sorted(map(str, listed.hypotheses_)) == sorted(map(str, fitting))
    for order in (np.arange(8), rng.permutation(8)):
        model = VersionSpaceClassifier().fit(table.iloc[order], y[order])
        (specific,), general = model.specific_boundary_, model.general_boundary_
        assert [h for h in language if is_under(specific, h) and any(is_under(h, g) for g in general)] == fitting
        assert general == listed.general_boundary_
    every = pd.DataFrame(itertools.product(*domains.values()), columns=list(domains))
    votes = [{holds(each, row) for each in fitting} for row in every.to_dict("records")]
    assert_array_equal(model.decide(every) == "undecided", [len(vote) == 2 for vote in votes])


@pytest.mark.parametrize("method", METHODS)
def test_the_empty_hypothesis_stays_when_negatives_fill_the_space(method):
    model = VersionSpaceClassifier(method=method, pos_label="yes").fit([[0], [1]], ["no", "no"])
    assert model.specific_boundary_ == model.general_boundary_ == [None]


@pytest.mark.parametrize("method", [*METHODS, "find_s"])
def test_inconsistent_rows_are_refused_by_number(method):
    with pytest.raises(ValueError, match=r"No conjunction fits.* row 2,"):
        VersionSpaceClassifier(method=method).fit([[0, 1], [1, 0], [1, 1]], [1, 1, 0])


def test_limits_are_refused_clearly():
    pairs = np.vstack([np.ones(40, int), 1 - np.eye(20, dtype=int).repeat(2, axis=1)])
    y = np.arange(21) == 0
    with pytest.raises(ValueError, match="max_boundary=1,000"):
        VersionSpaceClassifier().fit(pairs, y)
    with pytest.raises(ValueError, match="too many to list"):
        VersionSpaceClassifier(method="list_then_eliminate").fit(pairs, y)
    with pytest.raises(ValueError, match="agree on 200 columns"):
        VersionSpaceClassifier().fit([[0] * 200, [1] * 200], [0, 1])
    model = VersionSpaceClassifier().fit(pairs[:10], y[:10])
    assert len(model.general_boundary_) == 512
    assert model.decide(pairs).tolist() == [True] + [False] * 9 + ["undecided"] * 11


def test_a_rare_value_and_a_column_with_no_values():
    table = pd.DataFrame({"id": np.arange(100), "nothing": np.nan})
    model = VersionSpaceClassifier(pos_label="a").fit(table, np.where(table.id == 7, "a", "b"))
    assert model.specific_boundary_ == model.general_boundary_ == [{"id": 7}]
    assert model.decide(table[6:8]).tolist() == ["b", "a"]
