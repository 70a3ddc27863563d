"""A checklist's floors hold on new rows, it finds nothing in noise, and what it prints is true."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.metrics import log_loss

from fasttree import ChecklistClassifier, export_text, load, save
from fasttree.cli import main
from fasttree.growth.checklist_floors import Floors, Optimism


def patients(seed, n_rows, intercept=-2.0, slopes=(1, 1, 1, 1), n_columns=8):
    rng = default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, rng.random(n_rows) < 1 / (1 + np.exp(-intercept - X[:, : len(slopes)] @ slopes))


def copied(how, X, y):
    rng = default_rng(0)
    rows = rng.integers(0, len(y), len(y))
    return {
        "plain": (X, y),
        "twice": (X, y, np.full(len(y), 2)),
        "huge weights": (X, y, rng.integers(500, 5000, len(y))),
        "relative weights": (X, y, rng.lognormal(0, 0.7, len(y))),
        "bootstrap": (X[rows], y[rows]),
    }[how]


def rates(model, X, y):
    called = model.predict(X)
    return called[y].mean(), 1 - called[~y].mean()


@pytest.mark.parametrize(
    ("n_rows", "floor", "cap", "how", "min_specificity"),
    [
        (500, 0.9, 5, "plain", 0.27),
        (300, 0.7, 4, "plain", 0.5),
        (1000, 0.8, None, "bootstrap", 0.4),
        (1000, 0.9, 4, "huge weights", 0.3),
        (2000, 0.9, 4, "relative weights", 0.3),
        (20_000, 0.9, 4, "plain", 0.45),  # the best rule has about 0.48
    ],
)
def test_a_sensitivity_floor_holds_on_new_rows(n_rows, floor, cap, how, min_specificity):
    model, new = ChecklistClassifier(max_conditions=cap, min_sensitivity=floor), patients(99, 100_000)
    found = np.array([rates(model.fit(*copied(how, *patients(seed, n_rows))), *new) for seed in range(10)])
    assert np.mean(found[:, 0] >= floor) >= 0.8
    assert found[:, 1].mean() > min_specificity


def test_a_specificity_floor_holds_and_a_rare_class_is_not_given_up():
    model, new = ChecklistClassifier(max_conditions=4, min_specificity=0.9), patients(99, 100_000, -5)
    found = np.array([rates(model.fit(*patients(seed, 2000, -5)), *new) for seed in range(10)])
    assert np.mean(found[:, 1] >= 0.9) >= 0.8
    assert found[:, 0].mean() > 0.35


def test_flags_reach_a_floor_by_taking_in_weak_ones():
    def make(seed, n_rows):
        rng = default_rng(seed)
        X = rng.random((n_rows, 12)) < 0.1
        return X, rng.random(n_rows) < np.where(X[:, :4].any(axis=1), 0.2, np.where(X[:, 4:7].any(axis=1), 0.1, 0.003))

    sensitivity, specificity = rates(ChecklistClassifier(min_sensitivity=0.93).fit(*make(0, 4000)), *make(1, 50_000))
    assert sensitivity >= 0.93
    assert specificity > 0.5


def test_two_floors_hold_together():
    model, new = ChecklistClassifier(max_conditions=4, min_sensitivity=0.75, min_specificity=0.6), patients(99, 50_000)
    found = np.array([rates(model.fit(*patients(seed, 3000)), *new) for seed in range(10)])
    assert np.mean((found >= [0.75, 0.6]).all(axis=1)) >= 0.8


def test_with_no_search_the_interval_is_clopper_and_pearsons():
    floors = Floors(np.array([0, 0.9]), np.array([400, 200]), np.array([200.0, 100.0]))
    rate, exact = floors.rate(1, 190, Optimism(1e-30, False)), binomtest(95, 100).proportion_ci()
    assert_allclose([rate.training, rate.low, rate.high], [0.95, exact.low, exact.high])
    assert floors.rate(1, 190, Optimism(30, True)).bound < floors.rate(1, 190, Optimism(30, False)).bound < rate.bound


def test_with_too_few_rows_the_safest_rule_prints_its_bound():
    X, y = patients(0, 100)
    model = ChecklistClassifier(max_conditions=5, min_sensitivity=0.99).fit(X, y)
    sensitivity, specificity = rates(model, X, y)
    assert (sensitivity, model.n_conditions_) == (1, 1)
    assert specificity > 0
    bound = model.risk_table_.sensitivity.bound
    assert 0.7 < bound < 0.1 ** (1 / y.sum())
    assert "too few rows to be sure of the floor of 99%" in export_text(model)
    assert f"at least {int(1000 * bound) / 10}%" in export_text(model)


def test_a_rule_that_gets_every_row_right_is_kept_under_a_floor():
    X = default_rng(0).integers(0, 2, (200, 8))
    y = X[:, :5].sum(axis=1) >= 3
    assert ChecklistClassifier(min_sensitivity=0.95).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("floor", ["min_sensitivity", "min_specificity"])
def test_a_floor_needs_to_know_the_positive_class(floor):
    X, y = patients(0, 300)
    model = ChecklistClassifier(max_conditions=2, **{floor: 0.8})
    for labels in (["survived", "died"], [1, 2], ["0", "1"]):
        with pytest.raises(ValueError, match="pos_label"):
            model.fit(X, np.take(labels, y))
    expected = model.fit(X, y).predict(X)
    for labels in ([0, 1], [-1, 1], [0.0, 1.0]):
        assert_array_equal(model.fit(X, np.take(labels, y)).predict(X) == 1, expected)
    model.set_params(pos_label="died")
    assert_array_equal(model.fit(X, np.where(y, "died", "survived")).predict(X) == "died", expected)
    with pytest.raises(ValueError, match="two classes"):
        model.fit(X, ["died"] * len(X))


@pytest.mark.parametrize("how", ["plain", "twice", "huge weights", "relative weights", "bootstrap"])
@pytest.mark.parametrize("intercept", [0, -4])
def test_no_conditions_in_noise(how, intercept):
    assert ChecklistClassifier().fit(*copied(how, *patients(0, 2000, intercept, [0]))).n_conditions_ == 0


@pytest.mark.parametrize("settings", [{}, {"min_sensitivity": 0.8}])
def test_whole_weights_give_the_model_of_repeated_rows(settings):
    (X, y), weights = patients(0, 600), default_rng(1).integers(0, 4, 600)
    rows = default_rng(2).permutation(np.arange(600).repeat(weights))
    weighted, repeated = (ChecklistClassifier(**settings).fit(*job) for job in [(X, y, weights), (X[rows], y[rows])])
    assert weighted.n_conditions_ > 0
    assert export_text(weighted) == export_text(repeated)


@pytest.mark.parametrize("slope", [0, 0.7])
def test_a_generous_cap_adds_no_conditions_that_are_due_to_chance(slope):
    X, y = patients(0, 300, -1, [slope], n_columns=4)
    capped, default = (ChecklistClassifier(max_conditions=cap).fit(X, y).n_conditions_ for cap in (4, None))
    assert capped == default < 4


def test_a_table_of_counts_is_learned():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2})
    model = ChecklistClassifier().fit(X, [0] * 4 + [1] * 4, [900, 800, 850, 100, 100, 200, 150, 900])
    assert model.predict(X[:4]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("cap", [None, 4])
def test_a_rare_class_with_a_weak_signal_is_graded(cap):
    (X, y), (new_X, new_y) = patients(0, 10_000, -4.3, [0.7]), patients(1, 100_000, -4.3, [0.7])
    model = ChecklistClassifier(max_conditions=cap).fit(X, y)
    assert log_loss(new_y, model.predict_proba(new_X)) < 0.99 * log_loss(new_y, np.full(len(new_y), y.mean()))
    assert not model.predict(new_X).any()
    assert "Both answers predict one class" in export_text(model)


def test_no_new_row_is_thought_impossible():
    X, y = patients(0, 200)
    assert ChecklistClassifier(max_conditions=3, min_sensitivity=1).fit(X, y).predict_proba(X).min() > 0


@pytest.mark.parametrize("class_weight", [None, "balanced", {True: 10, False: 1}, {True: 0, False: 1}])
def test_printed_counts_are_facts(class_weight):
    X, y = np.repeat([0, 1], 1000)[:, None], np.r_[np.arange(1000) < 10, np.arange(1000) < 200]
    model = ChecklistClassifier(class_weight=class_weight).fit(X, y)
    assert model.risk_table().to_dict("list") == {"n_met": [0, 1], "n_rows": [1000, 1000], "risk": [0.01, 0.2]}
    assert "sensitivity 95.2% (200 of 210 training rows); 95% interval" in export_text(model)
    assert "specificity 55.3% (990 of 1,790 training rows); 95% interval" in export_text(model)


def test_rates_by_relative_weights_are_marked_and_survive_saving(tmp_path):
    X, y = np.repeat([0, 1], 1000)[:, None], np.r_[np.arange(1000) < 10, np.arange(1000) < 200]
    model = ChecklistClassifier(min_sensitivity=0.8).fit(X, y, np.where(y, 2.0, 0.5))
    text = export_text(model)
    assert "observed share of True  weighted estimate" in text
    assert text.split()[-4:] == ["1", "1,000", "20.0%", "50.0%"]
    assert "which meets the floor of 80%" in text
    save(model, tmp_path / "model.json")
    assert export_text(load(tmp_path / "model.json")) == text


def test_a_file_of_version_1_prints_the_risks_that_it_has():
    path = Path(__file__).parent / "saved" / "kept" / "ChecklistClassifier-v1.json"
    assert "sensitivity" not in json.loads(path.read_bytes())["risk_table"]
    assert export_text(load(path)).split("\n\n")[1].startswith("met  rows  observed share of True\n  0    95    0.0%")


def test_the_shell_asks_for_the_positive_class_and_prints_the_bound(tmp_path, capsys):
    X, y = patients(0, 1000)
    pd.DataFrame(X).add_prefix("x").assign(fate=np.where(y, "died", "survived")).to_csv(tmp_path / "a.csv", index=False)
    command = ["fit", str(tmp_path / "a.csv"), "--learner", "checklist", "--min-sensitivity", "0.9"]
    assert main(command) == 1
    assert "--pos-label" in capsys.readouterr().err
    assert main([*command, "--pos-label", "died"]) == 0
    assert "which meets the floor of 90%" in capsys.readouterr().out
