"""Revision keeps what written rules are for, and takes no copy of a row for evidence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from sklearn.metrics import recall_score

from fasttree import export_rules, load, revise_rules, save
from fasttree.cli import main

SCREEN = "if any of: a, b, c, d then injury\nelse none"


def injuries(seed=0, n_rows=4000):
    rng = default_rng(seed)
    X = pd.DataFrame(rng.random((n_rows, 4)) < 0.1, columns=list("abcd"))
    y = np.where(rng.random(n_rows) < np.where(X.any(axis=1), 0.2, 0.005), "injury", "none")
    return X.assign(e=rng.random(n_rows) < 0.3, **{f"z{i}": rng.normal(size=n_rows) for i in range(6)}), y


def graded(seed, n_rows):
    rng = default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("uvw"))
    return X, 1 * (rng.random(n_rows) < 1 / (1 + np.exp(3 - 1.5 * X["u"])))


@pytest.mark.parametrize("n_rows", [400, 4000, 40_000])
def test_a_sound_screening_rule_is_left_alone(n_rows):
    assert revise_rules(SCREEN, *injuries(0, n_rows))[1] == []


def test_by_errors_alone_it_is_deleted():
    changes = revise_rules(SCREEN, *injuries(), max_recall_loss=None)[1]
    assert changes.recalls[0].after < 0.05
    assert "; recall of injury: 93.1% before" in str(changes[0])


def test_a_needless_part_of_a_screening_rule_is_deleted():
    changes = revise_rules(SCREEN.replace("d then", "d, e then"), *injuries())[1]
    assert [change.description for change in changes] == ['delete "e is true", and ask for 1 of 4']


@pytest.mark.parametrize("max_loss", [0.05, 0.2])
def test_a_graded_risk_loses_no_more_recall_than_is_allowed(max_loss):
    X, y = graded(0, 5000)
    model, changes = revise_rules("if u > -0.2 then 1\nelse 0", X, y, max_recall_loss=max_loss)
    written, revised = recall_score(y, X["u"] > -0.2), recall_score(y, model.predict(X))
    assert changes.recalls[1] == (1, pytest.approx(written), pytest.approx(revised))
    assert written * (1 - max_loss) <= revised < written


def test_each_of_several_rare_classes_keeps_its_rule():
    X, y = injuries()
    y = np.where((X["z0"] > 1.5) & (default_rng(1).random(len(y)) < 0.25), "stroke", y)
    assert revise_rules("if z0 > 1.5 then stroke\n" + SCREEN, X, y)[1] == []


@pytest.mark.parametrize(("share", "noise"), [(0.5, 0), (0.5, 0.2), (0.15, 0.02)])
def test_a_rule_that_is_too_general_is_repaired_whatever_it_caught_by_chance(share, noise):
    rng = default_rng(0)
    X = pd.DataFrame(rng.random((4000, 6)) < share, columns=list("abcdef"))
    changes = revise_rules("if a then 1\nelse 0", X, 1 * ((X.a & X.b) ^ (rng.random(4000) < noise)))[1]
    assert [change.description for change in changes] == ['add "b is true"']


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_copies_find_no_repairs_in_noise(share):
    rng = default_rng(0)
    X, y, rows = rng.normal(size=(2000, 6)), 1 * (rng.random(2000) < share), rng.integers(0, 2000, 2000)
    for job in [(X, y, np.full(2000, 2)), (X, y, rng.integers(500, 5000, 2000)), (X[rows], y[rows])]:
        assert revise_rules("if x0 > 0 and x1 > 0 then 1\nelse 0", *job)[1] == []


def test_whole_weights_give_the_rules_of_repeated_rows():
    (X, y), weights = graded(0, 2000), default_rng(1).integers(0, 4, 2000)
    rows, rules = np.arange(2000).repeat(weights), "if u > -1.5 then 1\nelse 0"
    weighted, repeated = revise_rules(rules, X, y, weights), revise_rules(rules, X.iloc[rows], y.iloc[rows])
    assert weighted[1]
    assert (str(weighted[1]), export_rules(weighted[0])) == (str(repeated[1]), export_rules(repeated[0]))


def test_the_log_has_every_class_and_survives_saving(tmp_path):
    X, y = injuries()
    model, changes = revise_rules(SCREEN.replace("d then", "d, e then"), X, y, class_weight={"injury": 2})
    written, revised = (np.where(X[list(names)].any(axis=1), "injury", "none") for names in ("abcde", "abcd"))
    recalls = zip(["injury", "none"], *(recall_score(y, p, average=None) for p in (written, revised)), strict=True)
    assert str(changes).splitlines()[1:] == [f"Recall of {k}: {a:.1%} before, {b:.1%} after" for k, a, b in recalls]
    save(model, tmp_path / "model.json")
    assert str(load(tmp_path / "model.json").changes_) == str(changes)


def test_a_file_of_version_1_does_not_know_the_written_recalls():
    model = load(Path(__file__).parents[1] / "saved" / "kept" / "RevisedRulesClassifier-v1.json")
    assert "unknown before" in str(model.changes_)


def test_the_shell_keeps_the_rule_and_tells_the_recalls(tmp_path, capsys):
    X, y = injuries()
    X.assign(outcome=y).to_csv(tmp_path / "heads.csv", index=False)
    (tmp_path / "rules.txt").write_text(SCREEN)
    command = ["revise", str(tmp_path / "rules.txt"), str(tmp_path / "heads.csv")]
    assert main(command) == 0
    assert "Recall of injury: 93.1% before, 93.1% after" in capsys.readouterr().err
    assert main([*command, "--max-recall-loss", "none"]) == 0
    assert "delete the rule" in capsys.readouterr().out
    assert main([*command, "--max-recall-loss", "5"]) == 1
