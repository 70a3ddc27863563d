import itertools
import re

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import recall_score

from fasttree import ChecklistClassifier, export_text
from fasttree.growth import candidates


def enumerate_rules(X, most):
    """The verdicts of every rule with one condition for each of up to `most` columns, and its size."""
    literals = [[side for value in np.unique(x)[:-1] for side in (x <= value, x > value)] for x in X.T]
    for n in range(most + 1):
        for columns in itertools.combinations(literals, n):
            for chosen in itertools.product(*columns):
                met = np.sum(chosen, axis=0) + np.zeros(len(X))
                yield from ((met >= m, n) for m in range(n + 2))


def flags(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 2, (130, 8))
    y = X @ rng.normal(size=8) + rng.normal(0, 0.7, 130)
    return X, y > np.quantile(y, 0.6), [np.ones(130), rng.integers(1, 9, 130), rng.random(130)][seed % 3]


@pytest.mark.parametrize("seed", range(6))
def test_finds_the_optimum_of_enumeration(native, seed):
    X, y, weights = flags(seed)
    best = min((round(weights @ (rule != y), 9), n) for rule, n in enumerate_rules(X, 4))
    model = ChecklistClassifier(max_conditions=4).fit(X, y, weights)
    assert (round(weights @ (model.predict(X) != y), 9), model.n_conditions_) == best


@pytest.mark.parametrize("seed", range(6))
def test_two_floors_are_refused_just_if_no_rule_meets_them(native, seed):
    X, y, weights = flags(seed)

    def lower_rate(verdicts):
        return min(np.average(verdicts[y == k] == k, weights=weights[y == k]) for k in (False, True))

    def fit(floor):
        return ChecklistClassifier(max_conditions=4, min_sensitivity=floor, min_specificity=floor).fit(X, y, weights)

    best = max(lower_rate(rule) for rule, _ in enumerate_rules(X, 4))
    assert lower_rate(fit(best - 1e-9).predict(X)) == pytest.approx(best)
    with pytest.raises(ValueError, match="best pair") as refusal:
        fit(best + 0.001)
    pair = re.search(r"sensitivity of (\S+) with a specificity of (\S+)\.", str(refusal.value)).groups()
    assert min(map(float, pair)) == pytest.approx(best, abs=0.03)


def test_is_at_least_as_good_as_enumeration_over_thresholds():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 7, (90, 4)) / 4
    y = X.sum(axis=1) + rng.normal(0, 0.5, 90) > 3
    assert ChecklistClassifier(max_conditions=3).fit(X, y).score(X, y) >= max(
        np.mean(rule == y) for rule, _ in enumerate_rules(X, 3)
    )


def test_recovers_three_of_five_and_prints_the_risks():
    X = pd.DataFrame(twins.truth_table(8).astype(bool), columns=list("abcdefgh"))
    y = np.where(X[list("abceg")].sum(axis=1) >= 3, "ill", "well")
    model = ChecklistClassifier(pos_label="ill").fit(X, y)
    text = export_text(model)
    assert text.splitlines()[:6] == ["at least 3 of:", *(f"  {name} is true" for name in "abceg")]
    assert text.splitlines()[-3].split() == ["3", "80", "100.0%"]
    assert text.splitlines()[-4].split() == ["2", "80", "0.0%"]
    assert model.risk_table().to_dict("list") == {
        "n_met": [0, 1, 2, 3, 4, 5],
        "n_rows": [8, 40, 80, 80, 40, 8],
        "risk": [0, 0, 0, 1, 1, 1],
    }


@pytest.mark.parametrize("weighs", [False, True])
def test_a_large_mixed_table_under_a_floor(weighs):
    X, y = twins.mixed_table(0, 25_000)
    weights = np.random.default_rng(0).random(len(y)) if weighs else np.ones(len(y))
    model = ChecklistClassifier(max_conditions=6, min_sensitivity=0.9).fit(X, y, weights)
    assert recall_score(y, model.predict(X), sample_weight=weights) >= 0.9
    assert model.score(X, y) > 0.8
    conditions = model.tree_.tests.conditions_of(0)
    met = sum(twins.meets(c, X.iloc[:, c.column], model.schema_.categories.get(c.column)) for c in conditions)
    assert_array_equal(model.predict(X), met >= model.tree_.tests.m[0])
    assert_array_equal(model.risk_table().n_rows, np.bincount(met))
    assert_allclose(model.risk_table().risk, np.bincount(met, weights * y) / np.bincount(met, weights))


def test_finds_no_rule_in_noise():
    rng = np.random.default_rng(0)
    models = [ChecklistClassifier().fit(rng.integers(0, 2, (200, 7)), rng.integers(0, 2, 200)) for _ in range(20)]
    assert sum(model.n_conditions_ > 0 for model in models) <= 1


@pytest.mark.parametrize(
    ("settings", "n_classes", "message"),
    [
        ({}, 3, "Only binary"),
        ({"pos_label": "ill"}, 2, "pos_label"),
        ({"min_sensitivity": 95}, 2, "min_sensitivity"),
        ({"max_conditions": 0}, 2, "max_conditions"),
        ({"max_conditions": 2, "min_sensitivity": 1, "min_specificity": 1}, 2, "No checklist"),
    ],
)
def test_refusals(settings, n_classes, message):
    with pytest.raises(ValueError, match=message):
        ChecklistClassifier(**settings).fit(*twins.mixed_table(0, 200, n_classes))


@pytest.mark.parametrize("share", [0.5, 0.02])
def test_a_large_table_is_searched_in_a_sample_and_counted_whole(native, share):
    rng = np.random.default_rng(0)
    X, weights = rng.random((90_000, 12)) < 0.5, rng.integers(1, 3, 90_000)
    met = X[:, :5].sum(axis=1)
    truth = met >= (3 if share == 0.5 else 5)
    y = truth ^ (rng.random(90_000) < share / 5)
    model = ChecklistClassifier().fit(X, y, weights)
    assert_array_equal(model.predict(X), truth)
    assert_array_equal(model.risk_table()["n_rows"], np.bincount(met, weights))
    assert_allclose(model.risk_table()["risk"], np.bincount(met, weights * y) / np.bincount(met, weights))


def test_a_wide_table_offers_the_cuts_that_are_best_alone(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 400)) < 0.1, np.nan, rng.normal(size=(200, 400)))
    y = (X[:, [7, 207, 399]] > 0).sum(axis=1) >= 2
    text = export_text(ChecklistClassifier().fit(X, y))
    monkeypatch.setattr(candidates, "_least_impurities", lambda _, bins: np.zeros(len(bins.kinds)))
    assert text == export_text(ChecklistClassifier().fit(X, y))
    assert "x207" in text
