"""Printed rows and rates are those of the data, and any other figure is marked."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from built_models import EMPTY, above, build
from drawn_forms import Page
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeClassifier

import fasttree
from fasttree import MofNTreeClassifier, MofNTreeRegressor, explain, export_html, export_rules, export_text
from fasttree.cli.scores import describe_scores
from fasttree.data.schema import Schema
from fasttree.data.sources import open_source
from fasttree.data.table import match_table
from fasttree.data.targets import read_targets
from fasttree.export.wording import describe_percent
from fasttree.kernels.workers import Workers
from fasttree.model.class_counts import count_classes

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((800, 4)) < 0.4, columns=list("abcd"))
Y = (RNG.random(800) < np.where(X.sum(axis=1) >= 3, 0.8, np.where(X["a"], 0.3, 0.03))).astype(int)
WEIGHTS = {"none": None, "repeats": RNG.integers(0, 4, 800), "relative": RNG.random(800) * (RNG.random(800) < 0.9)}
CLASSIFIERS = ["MofNTree", "Checklist", "ID2of3", "XofNTree", "Greedy3", "AQ", "C45", "PART", "ID3"]
GROUPS = np.repeat([0, 1], 1000)[:, None]


def groups_with(*n_true):
    return np.concatenate([np.arange(1000) < n for n in n_true])


def assert_prints_the_data(model, y, copies, inputs=X):
    """Each printed leaf has the rows and the rate of a leaf that `apply` finds."""
    leaves, text, expected = model.apply(inputs), export_text(model), set()
    named = re.search(r"% are (\d)", text)
    for leaf in np.unique(leaves[copies > 0]):
        rated = int(named[1]) if named else model.predict(inputs[leaves == leaf])[0]
        rate = np.average(y[leaves == leaf] == rated, weights=copies[leaves == leaf])
        expected.add((f"{copies[leaves == leaf].sum():,}", describe_percent(rate, int(model.tree_.is_rule_list))))
    pattern = (
        r"support ([\d,]+) rows?, \S+ (?:accuracy )?([\d.]+%)"
        if model.tree_.is_rule_list
        else r"\(([\d,]+) rows?, ([\d.]+%)"
    )
    assert set(re.findall(pattern, text)) == expected


def copies_of(weights):
    return np.ones(len(X), int) if weights is None else weights if weights.dtype.kind == "i" else 1 * (weights > 0)


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=list(WEIGHTS))
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_prints_the_rows_of_the_data(name, weights):
    model = getattr(fasttree, f"{name}Classifier")()
    for class_weight in [None, "balanced", {1: 7.3}] if "class_weight" in model.get_params() else [None]:
        model.set_params(**{"class_weight": class_weight} if class_weight else {})
        assert_prints_the_data(model.fit(X, Y, weights), Y, copies_of(weights))


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=list(WEIGHTS))
def test_rules_with_concepts_print_the_rows_of_the_data(weights):
    rules = "define many\n  if at least 2 of: b, c, d\n\nif many and a then 1\nelse 0"
    model, _ = fasttree.revise_rules(rules, X, Y, weights, class_weight="balanced", max_changes=0)
    assert model.tree_.concepts is not None
    assert_prints_the_data(model, Y, copies_of(weights))


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=list(WEIGHTS))
@pytest.mark.parametrize("class_weight", [None, {1: 5}, {2: 0}], ids=str)
def test_each_size_of_a_reloaded_model_prints_the_rows_of_the_data(class_weight, weights, tmp_path):
    y = np.where(np.arange(len(Y)) % 9, Y, 2)
    fasttree.save(MofNTreeClassifier(class_weight=class_weight).fit(X, y, weights), tmp_path / "model.json")
    model = fasttree.load(tmp_path / "model.json")
    for size in model.size_path()["n_conditions"]:
        assert_prints_the_data(model.at_size(size), y, copies_of(weights))


def test_the_counts_of_partitions_add_up():
    model = MofNTreeClassifier().fit(X, Y, WEIGHTS["relative"])

    def count(part):
        columns = match_table(open_source(X[part]), model.schema_, np.arange(4), "the model").columns
        rows = read_targets(Y[part], WEIGHTS["relative"][part], None, columns.n_rows).rows
        with Workers(1) as workers:
            return count_classes([model.tree_], columns, rows, workers)[0]

    assert_array_equal(count(slice(300)) + count(slice(300, None)), model.tree_.class_counts)


def test_rows_that_are_not_weighted_are_not_counted_again():
    assert MofNTreeClassifier().fit(X, Y, WEIGHTS["repeats"]).tree_.class_counts is None


def test_each_form_gives_the_rate_and_marks_the_weighted_estimate():
    model = MofNTreeClassifier(class_weight={True: 10}, prune=False).fit(GROUPS, groups_with(10, 200))
    for text in (export_text(model), explain(model, [1])):
        assert "True  (1,000 rows, 20%; weighted estimate 71%)" in text
    assert "(support 1,000 rows, 50.0%; accuracy 20.0%; weighted estimate 71.4%)" in export_rules(model)
    plotted = " ".join(text.get_text() for text in fasttree.plot_tree(model, ax=Figure().subplots()).texts)
    for drawing in (export_html(model), fasttree.export_graphviz(model), plotted):
        assert "True: 20%" in drawing
        assert "1,000 rows; weighted estimate for True: 71%" in drawing


def test_leaves_of_the_common_class_give_the_rate_of_the_rare_one():
    model = MofNTreeClassifier(prune=False).fit(GROUPS, np.where(groups_with(2, 81), "bad", "good"))
    assert "good  (1,000 rows, 0.2% are bad)" in export_text(model)
    assert "good  (1,000 rows, 8.1% are bad)" in export_text(model)
    assert sorted(re.findall(r"50.0%; (.*)\)", export_rules(model))) == ["0.2% are bad", "8.1% are bad"]
    assert {"bad: 0.2%", "good: 99.8%"} <= set(Page(export_html(model)).texts)


def test_rules_with_the_rate_of_a_rare_class_can_be_read_back():
    y = np.where(Y, "bad (90 days)", "good")
    model = MofNTreeClassifier(class_weight={"good": 2}, max_test_size=1).fit(X, y)
    assert "are bad (90 days); weighted estimate" in export_rules(model)
    assert_array_equal(fasttree.revise_rules(export_rules(model), X, y, max_changes=0)[0].predict(X), model.predict(X))


def test_a_label_in_a_footer_stays_text():
    model = MofNTreeClassifier(class_weight="balanced").fit(GROUPS, np.where(groups_with(10, 200), "<script>", "b"))
    assert "script" not in Page(export_html(model)).tags


@pytest.mark.parametrize(
    ("share", "text"),
    [
        *[(0, "0%"), (1e-6, "0.0001%"), (0.002, "0.2%"), (0.01, "1%"), (0.0144, "1.4%"), (0.0999, "10%")],
        *[(0.97, "97%"), (0.9901, "99.01%"), (0.998, "99.8%"), (1 - 1e-6, "99.9999%"), (1, "100%")],
        *[(1e-300, "0.00000001%"), (1 - 1e-16, "99.99999999%")],
    ],
)
def test_rare_rates_stay_legible(share, text):
    assert describe_percent(share) == text


def test_an_estimate_is_printed_only_if_it_differs():
    model = build((1, [above(0, 1)], 0, 1), Schema(1, ("x",)))
    model.tree_.probabilities[1:] = [[0.7, 0.15, 0.15], [0.1, 0.801, 0.099]]
    assert export_text(model).split("\n")[1:] == [
        "├─ yes: a  (10 rows, 80%; estimate 70%)",
        "└─ no:  b  (10 rows, 80%)",
    ]


def test_trepan_prints_the_answers_for_its_real_rows():
    box = DecisionTreeClassifier(random_state=0).fit(X, Y)
    model = fasttree.TrepanClassifier(box, max_conditions=2, n_queries=500, validation_fraction=0).fit(X)
    assert_prints_the_data(model, box.predict(X), copies_of(None))
    assert "black box's answers" in export_text(model)


def test_fractional_rows_are_explained():
    inputs = X.astype(float).mask(RNG.random(X.shape) < 0.1)
    assert "counts of rows are rounded" in export_text(fasttree.C45Classifier().fit(inputs, Y))
    assert "counts of rows are rounded" not in export_text(fasttree.C45Classifier().fit(X, Y))


@pytest.mark.parametrize(
    ("n_rows", "prediction", "moments", "text"),
    [
        (1, 29.90625, (21.9, 0), "29.90625  (estimate; 1 row, mean 21.9)"),
        (1, 21.9, (21.9, 0), "21.9  (1 row)"),
        (8, 21.90001, (21.9, 2), "21.90001  (8 rows, sd 2)"),
        (8, 1e9 + 3, (1e9 + 1, 2), "1000000003  (estimate; 8 rows, mean 1000000001, sd 2)"),
        (0, 5.0, (0, 0), "5  (estimate; 0 rows)"),
    ],
)
def test_a_number_that_is_not_the_mean_is_marked(n_rows, prediction, moments, text):
    model = build(1.0 if n_rows else EMPTY, Schema(1, ("x",)), classes=())
    by_node = {"n_rows": [n_rows], "predictions": [prediction], "moments": [moments]}
    model.tree_ = replace(model.tree_, **{name: np.array(values) for name, values in by_node.items()})
    assert export_text(model) == text
    assert explain(model, [0]) == f"node 0: {text}"
    assert export_rules(model).endswith("  (estimate)") == ("estimate" in export_html(model)) == ("estimate" in text)


def test_a_default_regressor_gives_each_leaf_its_real_mean():
    rng = np.random.default_rng(1)
    inputs = rng.random((200, 3))
    y = 10 * inputs.sum(axis=1) + rng.normal(size=200)
    model = MofNTreeRegressor().fit(inputs, y)
    means = pd.Series(y).groupby(model.predict(inputs)).mean()
    printed = re.findall(r"(\S+)  \((?:estimate; )?[1-9]\d* rows?(?:, mean ([^,)]+))?", export_text(model))
    assert len(printed) == len(means) > 2
    for prediction, mean in printed:
        assert float(mean or prediction) == pytest.approx(means[float(prediction)], rel=1e-5)


@pytest.mark.parametrize("name", ["MofNTreeRegressor", "M5Regressor", "M5LinearRegressor", "LMSRegressor"])
def test_a_weighted_mean_is_marked(name):
    for kind, weights in WEIGHTS.items():
        text = export_text(getattr(fasttree, name)().fit(X, X.sum(axis=1) + Y, weights))
        assert ("weighted mean" in text) == ("weighted sd" in text) == (kind == "relative")


def test_one_weighted_batch_makes_the_mean_weighted():
    model = fasttree.LMSRegressor().partial_fit(X, Y)
    assert "weighted" not in export_text(model)
    assert "weighted mean" in export_text(model.partial_fit(X, Y, WEIGHTS["relative"]).partial_fit(X, Y))


def test_the_shell_marks_weighted_scores():
    for kind, weights in WEIGHTS.items():
        assert ("weighted" in describe_scores(Y, Y, weights, False)) == (kind == "relative")
