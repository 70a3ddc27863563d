"""The wording of the text, the rules and explanations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from built_models import HOSTILE, above, among, at_most, build, chain, schema_of
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

import fasttree
from fasttree import MofNTreeClassifier, explain, export_rules, export_text
from fasttree.data.schema import Schema

PATIENTS = pd.DataFrame({"age": [30, 70, 50], "rate": [25, 18, 22], "state": ["alert", "confused", "drowsy"]})
SCHEMA = schema_of(PATIENTS)
TRIAGE = build((2, [above(0, 64), above(1, 21), among(2, 2, with_missing=True)], 0, 1), SCHEMA, ["high", "low"])
EXPORTERS = [name for name in fasttree.__all__ if name.startswith(("export_", "plot_"))]


def premises(root):
    rules = export_rules(build(root, SCHEMA)).split("\n\n")
    return [" ".join(rule.partition("\n")[2].split()) for rule in rules]


def test_text():
    assert export_text(TRIAGE).splitlines() == [
        "at least 2 of:",
        "  age > 64",
        "  rate > 21",
        "  state in {confused} or missing",
        "├─ yes: high  (9 rows, 89%)",
        "└─ no:  low  (9 rows, 89%)",
    ]


def test_text_deeper_than_the_recursion_limit():
    assert export_text(chain(1_200)).count("yes: ") == 1_200


def test_rules_join_the_bounds_on_a_column():
    assert premises((1, [above(0, 20)], (1, [at_most(0, 60)], 0, 1), 2)) == [
        "if 20 < age <= 60 then a",
        "if age > 60 then b",
        "if age <= 20 or missing then c",
    ]


def test_rules_join_sets_of_categories():
    assert premises((1, [among(2, 1, 2)], (1, [among(2, 2, 3)], 0, 1), 2))[0] == "if state in {confused} then a"


def test_rules_drop_settled_conditions_whichever_comes_first():
    signs, elderly = [above(0, 64), above(1, 21), among(2, 2)], [above(0, 80)]
    expected = "if age > 80 and any of: rate > 21 state in {confused} then a"
    assert premises((1, elderly, (2, signs, 0, 1), 2))[0] == premises((2, signs, (1, elderly, 0, 1), 2))[0] == expected


def test_rules_drop_a_branch_that_no_row_can_reach():
    assert premises((1, [above(0, 60)], (1, [above(0, 20)], 0, 1), 2))[:-1] == ["if age > 60 then a"]


def test_a_subtree_of_one_class_is_one_rule():
    rules = export_rules(build((1, [above(0, 60)], (1, [above(1, 20)], 0, 0), 1), SCHEMA))
    assert rules.startswith("Rule 1  (support 20 rows, 66.7%; accuracy 80.0%)\n  if   age > 60\n  then a\n\nRule 2")


def test_support_and_accuracy_are_those_of_the_training_rows():
    X, y = np.repeat([[0], [1]], [300, 100], axis=0), np.repeat([0, 1, 0, 1], [270, 30, 20, 80])
    rules = export_rules(MofNTreeClassifier(prune=False).fit(X, y))
    assert "(support 300 rows, 75.0%; accuracy 90.0%)" in rules
    assert "(support 100 rows, 25.0%; accuracy 80.0%)" in rules


def test_the_rules_of_a_deep_chain_stay_short():
    assert max(rule.count("\n  and ") for rule in export_rules(chain(5_000)).split("\n\n")) < 30


@pytest.mark.parametrize(
    "row",
    [
        {"state": "asleep", "rate": None, "age": 70},
        pd.Series({"age": 70, "rate": np.nan, "state": None}),
        [70, None, "asleep"],
        np.array([70, np.nan, "asleep"], object),
        pl.DataFrame({"age": [70], "rate": [None], "state": ["asleep"]}),
    ],
    ids=lambda row: type(row).__name__,
)
def test_explain(row):
    assert explain(TRIAGE, row).splitlines() == [
        "node 0: yes, 2 of 3 held, 2 needed",
        "  [x] age > 64  (70)",
        "  [ ] rate > 21  (missing)",
        "  [x] state in {confused} or missing  (missing or unknown)",
        "node 1: high  (9 rows, 89%)",
    ]


def test_explain_follows_a_deep_chain():
    assert explain(chain(5_000), [6_000, 6_000, 1]).count("node ") == 5_001


def test_explain_refuses_several_rows_or_too_few_columns():
    with pytest.raises(ValueError, match="one row, not 3"):
        explain(TRIAGE, PATIENTS)
    with pytest.raises(ValueError, match=r"lacks columns.*'rate'"):
        explain(TRIAGE, {"age": 1, "state": "alert"})


@pytest.mark.parametrize("export", [export_text, export_rules, lambda model: explain(model, [0])])
def test_a_name_cannot_add_lines(export):
    def count_lines(name):
        return len(export(build((1, [above(0, 0)], 0, 1), Schema(1, (name,)), [name, "b"])).splitlines())

    assert {count_lines(name) for name in HOSTILE} == {count_lines("plain")}


@pytest.mark.parametrize("name", [name for name in EXPORTERS if name != "plot_tree"])
def test_one_leaf(name):
    assert "sole" in getattr(fasttree, name)(MofNTreeClassifier().fit([[1]], ["sole"]))


@pytest.mark.parametrize("name", EXPORTERS)
def test_bad_arguments(name):
    export = getattr(fasttree, name)
    with pytest.raises(NotFittedError):
        export(MofNTreeClassifier())
    for other in (DecisionTreeClassifier().fit([[0]], [0]), "model.json"):
        with pytest.raises(TypeError, match=f"{name} takes a fitted fasttree model"):
            export(other)
    with pytest.raises(ValueError, match="1 names for 3 columns"):
        export(TRIAGE, feature_names=["a"])
    with pytest.raises(TypeError, match="not one string"):
        export(TRIAGE, feature_names="abc")
