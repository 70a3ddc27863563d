"""Revising rules."""

import itertools
import sqlite3
from contextlib import closing

import concepts
import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import export_python, export_rules, export_sql, load, revise_rules, save
from fasttree.cli import main
from fasttree.learners.revision import RevisedRulesClassifier

THEORY = """
if stable and liftable and open then 1
if a and b then stable
if c and d then stable
if at least 2 of: e, f, g then liftable
if not h then open
"""


def bits(n_rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).integers(0, 2, (n_rows, 12)), columns=list("abcdefghijkl"))


def is_cup(X):
    return ((X.a & X.b | X.c & X.d) & (X.e + X.f + X.g >= 2) & (X.h == 0)).to_numpy(int)


@parametrize_with_checks([RevisedRulesClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("premise", "kind", "old"),
    [
        ("x0 and x1 and x2 and x3 and x4", "lower m", 5),
        ("all of: x0, x1, x2, x3, x4", "lower m", 5),
        ("any of: x0, x1, x2, x3, x4", "raise m", 1),
    ],
)
def test_only_the_threshold_changes(premise, kind, old):
    X = np.array(list(itertools.product([0, 1], repeat=5)))
    y = (X.sum(axis=1) >= 3).astype(int)
    model, changes = revise_rules(f"if {premise} then 1", X, y)
    assert [change.kind for change in changes] == [kind]
    assert str(changes[0]) == f"Line 1: {kind} from {old} to 3 of 5 (fixes 15, breaks 0)"
    assert (model.score(X, y), model.n_rules_, model.n_conditions_) == (1, 2, 5)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_correct_theory_is_returned_unchanged(noise):
    X = bits(3000)
    y = is_cup(X) ^ (np.random.default_rng(1).random(len(X)) < noise)
    model, changes = revise_rules(THEORY, X, y)
    assert changes == []
    assert_array_equal(model.predict(X), is_cup(X))
    assert {"stable", "liftable", "open"} <= set(model.tree_.concepts.names)


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("a and b", "a and b and k", ['Line 3: delete "k > 0"']),
        ("a and b", "a and b and k and l", ['Line 3: delete "k > 0"', 'Line 3: delete "l > 0"']),
        ("c and d", "c", ['Line 4: add "d > 0"']),
        ("c and d", "c and k", ['Line 4: change "k > 0" to "d > 0"']),
        ("if c and d then stable", "", ['Add the rule "if c > 0 and d > 0 then stable"']),
        ("if not h", "if k and l then open\nif not h", ['Line 6: delete the rule "if k > 0 and l > 0 then open"']),
        (
            "if not h",
            "if i and j and k then 1\nif not h",
            ['Line 6: delete the rule "if i > 0 and j > 0 and k > 0 then 1"'],
        ),
        ("least 2", "least 3", ["Line 5: lower m from 3 to 2 of 3"]),
        ("e, f, g", "e, f", ['Line 5: add "g > 0", and ask for 2 of 3']),
        ("e, f, g", "e, f, g, i", ['Line 5: delete "i > 0", and ask for 2 of 3']),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.05])
def test_each_flaw_gets_its_own_repair(right, wrong, expected, noise):
    X, held_out = bits(6000), bits(3000, seed=1)
    y = is_cup(X) ^ (np.random.default_rng(1).random(len(X)) < noise)
    model, changes = revise_rules(THEORY.replace(right, wrong), X, y)
    assert sorted(str(change).partition(" (fixes")[0] for change in changes) == expected
    assert_array_equal(model.predict(held_out), is_cup(held_out))


def test_thresholds_categories_and_classes_are_changed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 90, 2000), "ward": rng.choice(list("pqrs"), 2000)})
    y = np.where(X.age > 64, "old", np.where(X.ward.isin(["p", "q"]), "near", "far"))
    model, changes = revise_rules("if age > 70 then old\nif ward = p then near\nelse far", X, y)
    assert sorted(change.description for change in changes) == [
        'change "age > 70" to "age > 64"',
        'change "ward in {p}" to "ward in {p, q}"',
    ]
    changes = revise_rules("if age > 64 then near\nif ward in {p, q} then near\nelse far", X, y)[1]
    assert [(change.line, change.description) for change in changes] == [(1, "change the class near to old")]
    assert model.score(X, y) == 1


@pytest.mark.parametrize("seed", range(4))
def test_without_pruning_every_row_is_fitted_and_the_changes_account_for_it(seed):
    X = bits(80, seed).drop_duplicates()
    y = np.random.default_rng(seed).integers(0, 2 + seed % 2, len(X))
    before = revise_rules(THEORY, X, y, max_changes=0)[0].score(X, y)
    model, changes = revise_rules(THEORY, X, y, prune=False)
    assert model.score(X, y) == 1
    assert sum(change.fixed - change.broken for change in changes) == round((1 - before) * len(y))
    assert revise_rules(THEORY, X, y, prune=False, max_changes=2)[1] == changes[:2]
    assert revise_rules(export_rules(model), X, y, prune=False)[1] == []


def test_a_poor_start_on_a_mixed_table_is_improved():
    X, y = twins.mixed_table(1, 1000, 3)
    scores = [cross_val_score(RevisedRulesClassifier("if always then 0", max_changes=n), X, y, cv=2) for n in (0, None)]
    assert scores[1].mean() > scores[0].mean() + 0.1


def test_noise_is_not_fitted():
    X, y = concepts.draw(concepts.parity(1), 2000, 20, noise=0.5)
    assert len(revise_rules("if x1 and x2 then 1", X, y)[1]) == 0


def test_the_changes_survive_saving(tmp_path):
    X = bits(1000)
    model, changes = revise_rules(THEORY.replace("least 2", "least 1"), X, is_cup(X))
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.changes_, loaded.rules, export_rules(loaded)) == (changes, model.rules, export_rules(model))


def test_rules_must_be_text(tmp_path):
    with pytest.raises(TypeError, match="text of the rules"):
        revise_rules(tmp_path, [[0], [1]], [0, 1])


def test_the_shell_prints_rules_that_need_no_more_changes(tmp_path, capsys):
    rules, data, saved = (tmp_path / name for name in ("rules.txt", "cups.csv", "model.json"))
    X = bits(1000)
    X.assign(cup=is_cup(X)).to_csv(data, index=False)
    rules.write_text(THEORY.replace("least 2", "least 3"), encoding="utf-16")
    assert main(["revise", str(rules), str(data), "-o", str(saved)]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("# Line 5: lower m from 3 to 2 of 3")
    assert "Made 1 change. The rules now get 100.0% of the rows right." in printed.err
    assert_array_equal(load(saved).predict(X), is_cup(X))

    rules.write_text(printed.out)
    assert main(["revise", str(rules), str(data), "--no-prune"]) == 0
    assert capsys.readouterr().out.split("\n", 1) == ["# No changes.", printed.out.split("\n", 1)[1]]
    assert main(["revise", str(rules), str(data), "-o", str(rules)]) == 1
    assert rules.read_text() == printed.out

    rules.write_bytes(b"if a then 1\nif caf\xe9 then 1")
    assert main(["revise", str(rules), str(data)]) == 1
    assert "line 2: this is not UTF-8" in capsys.readouterr().err


def test_the_exports_agree_with_rules_that_use_concepts():
    X = bits(500).mask(bits(500, 1) & bits(500, 2) & bits(500, 3) == 1)
    model = revise_rules(THEORY.replace("least 2", "least 3"), X, is_cup(bits(500)))[0]
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("cups", database)
        by_sql = [label for (label,) in database.execute(f"SELECT {export_sql(model)} FROM cups")]
    exported = {}
    exec(export_python(model), exported)
    assert by_sql == [exported["predict"](row) for row in X.to_dict("records")] == model.predict(X).tolist()
