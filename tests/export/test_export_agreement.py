"""Every form gives each row the class that `predict` does."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from built_models import HOSTILE, above, among, at_most, build, chain, ladder, random_model, schema_of
from mixed_table import DAY, KNOWN, THRESHOLDS, mixed_frame, with_neighbours
from printed_forms import follow

from fasttree import ID2of3Classifier, MofNTreeClassifier, explain, export_rules, export_text
from fasttree.data.schema import Kind, Schema

ONE_NUMBER = Schema(1, ("x",))


@pytest.fixture(scope="module")
def mixed_models():
    rng = np.random.default_rng(0)
    training = mixed_frame(rng, 400, KNOWN["colour"])
    y = rng.choice(["a", "b", "c"], len(training))
    models = [MofNTreeClassifier(prune=False, max_depth=6).fit(training, y)]
    models.append(ID2of3Classifier(max_depth=3, max_test_size=6).fit(training, y))
    models += [random_model(rng, schema_of(training), THRESHOLDS, depth) for depth in (0, 1, 2, 3, 4, 5, 6, 6)]
    return models, mixed_frame(rng, 500, [*KNOWN["colour"], "unseen", "Red"])


def test_every_kind_of_column_and_condition(assert_agrees, mixed_models):
    models, frame = mixed_models
    for model in models:
        assert_agrees(model, frame)


@pytest.mark.parametrize("export", [export_text, export_rules])
def test_a_reader_of_the_printed_form_agrees(mixed_models, export):
    models, frame = mixed_models
    for model in models:
        assert follow(export(model), frame, KNOWN) == model.predict(frame).tolist()


def test_explain_takes_the_path_that_predict_takes(mixed_models):
    models, frame = mixed_models
    for model in models:
        paths = model.decision_path(frame)
        for row in range(25):
            lines = explain(model, frame.iloc[row] if row % 2 else frame.iloc[[row]]).splitlines()
            nodes = [int(line.split(":")[0].removeprefix("node ")) for line in lines if line.startswith("node")]
            assert nodes == paths[row].indices.tolist()


def test_thresholds_of_any_length_and_scale(assert_agrees):
    rng = np.random.default_rng(1)
    short = [float(f"{rng.normal() * 100:.{places}f}") for places in rng.integers(0, 14, 500)]
    long = rng.normal(size=300) * 10.0 ** rng.integers(-320, 307, 300)
    edges = [-math.inf, 5e-324, 2.2250738585072014e-308, 2.0**53, 2.0**53 + 2, 2.0**63, 1e22, 1e23, np.finfo(float).max]
    thresholds = sorted({*short, *long.tolist(), *rng.normal(size=200).tolist(), *map(float, edges)})
    assert_agrees(ladder(thresholds, ONE_NUMBER), pd.DataFrame({"x": [*with_neighbours(thresholds), math.nan]}))


@pytest.mark.parametrize(
    ("thresholds", "values"),
    [
        ([0.1, 0.7, 16_777_217], np.array([0.099999994, 0.1, 0.7, 0.70000005, 16_777_216, 16_777_218], np.float32)),
        ([-0.5, 2.5, 2.0**53, 2.0**62], [-1, 0, 2, 3, *range(2**53, 2**53 + 4), 2**62 + 512, 2**62 + 513]),
        ([0.1, 0.3, 19.99], [Decimal(text) for text in ["0.1", "0.1000000001", "0.3", "0.2999", "19.99", "20"]]),
    ],
    ids=["float32", "int64", "decimal"],
)
def test_other_types_of_number_are_compared_as_float64(assert_agrees, thresholds, values):
    assert_agrees(ladder(thresholds, ONE_NUMBER), pd.DataFrame({"x": values}))


@pytest.mark.parametrize("unit", ["D", "s", "ms"])
def test_dates_coarser_than_the_threshold(assert_agrees, unit):
    step = int(np.timedelta64(1, unit) // np.timedelta64(1, "us"))
    model = ladder([-0.9 * step, step, 2.9 * step], Schema(1, ("x",), {0: Kind.DATE}))
    moments = np.arange(-2, 5).astype(f"M8[{unit}]")
    assert_agrees(model, pd.DataFrame({"x": moments.tolist() if unit == "D" else moments}))


def test_far_dates_are_rounded_to_float64(assert_agrees):
    ticks = [-700_000 * DAY, 2_900_000 * DAY, 2_900_000 * DAY + 96]
    moments = np.add.outer(ticks, np.arange(-20, 20)).ravel().astype("M8[us]")
    assert_agrees(ladder(ticks, Schema(1, ("x",), {0: Kind.DATE})), pd.DataFrame({"x": moments}))


@pytest.mark.parametrize(
    "labels",
    [
        [-3, 0, 7, 8],
        [0.1, 2, math.inf, 0.30000000000000004],
        [2**53, 2**53 + 2, 2**62 + 1, 2**53 + 1],
        [True, False],
        [b"\0'", b"a", b"\xff", b"b"],
        [Decimal("0.10"), Decimal("2.00"), Decimal("2.50"), Decimal("7.00")],
        [dt.date(2020, 1, day) for day in range(1, 5)],
        list(pd.date_range("2020-03-28", periods=4, tz="Europe/Paris", unit="us")),
        [dt.timedelta(hours=hours) for hours in (-1, 0, 30, 31)],
        ["", "NaN", "None", "nan"],
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
@pytest.mark.parametrize("with_missing", [False, True])
def test_labels_of_any_type_with_the_last_unseen(assert_agrees, labels, with_missing):
    frame = pd.DataFrame({"x": pd.Series([*labels, None], dtype=object)})
    node = 0
    for code in range(1, len(labels)):
        node = 1, [among(0, code, with_missing=with_missing and code == 1)], code, node
    assert_agrees(build(node, schema_of(frame[:-2], ["x"]), list("abcd")), frame)


@pytest.mark.parametrize("classes", [[-1, 2**40], [False, True], [1.0, 2.0], [b"a", b"\xff"], ["1", "2"]])
def test_classes_keep_their_type(assert_agrees, classes):
    assert_agrees(build((1, [above(0, 0)], 0, 1), ONE_NUMBER, classes), pd.DataFrame({"x": [0, 1]}))


def test_hostile_names_labels_and_classes_stay_text(assert_agrees):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({name: rng.choice(HOSTILE, 400) for name in HOSTILE})
    model = random_model(rng, schema_of(frame), [], 6, HOSTILE)
    assert len(model.tree_.used_columns()) == len(HOSTILE)
    assert_agrees(model, frame)


def test_names_that_are_not_text(assert_agrees):
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 3)), columns=pd.Index([7, 0.5, 0], dtype=object))
    assert_agrees(build((2, [above(column, 0) for column in range(3)], 0, 1), schema_of(frame)), frame)


def test_two_true_and_one_missing_make_two_of_three(assert_agrees):
    frame = pd.DataFrame({"p": [1.0] * 4, "q": [1.0, 1, 0, 0], "r": [math.nan] * 4})
    model = build((2, [above(column, 0) for column in range(3)], 0, 1), schema_of(frame))
    assert model.predict(frame).tolist() == ["a", "a", "b", "b"]
    assert_agrees(model, frame)


@pytest.mark.parametrize("m", [1, 64, 128])
def test_the_largest_test(assert_agrees, m):
    model = build((m, [above(0, threshold) for threshold in range(128)], 0, 1), ONE_NUMBER)
    assert_agrees(model, pd.DataFrame({"x": range(130)}))


@pytest.fixture(scope="module")
def deep_chain():
    x = np.append(np.arange(0, 5_010, 53.0), [4_999, 5_000, math.nan])
    return chain(5_000), pd.DataFrame({"x": x, "y": x * 0.9, "z": np.resize([0, 0, 0, -900], len(x))})


def test_a_deep_chain(assert_agrees, deep_chain):
    assert deep_chain[0].apply(deep_chain[1]).max() > 9_900
    assert_agrees(*deep_chain)


def test_rules_with_groups_agree(deep_chain):
    model, frame = chain(300), deep_chain[1] / 16
    assert "in group 1" in export_rules(model)
    assert follow(export_rules(model), frame, {}) == model.predict(frame).tolist()


def test_a_bushy_tree_past_the_nesting_of_cases(assert_agrees):
    frame = pd.DataFrame({"x": np.arange(-1, 2_050).astype("M8[us]")})
    assert_agrees(ladder(range(2_047), schema_of(frame)), frame)


def test_a_leaf_may_predict_against_its_probabilities(assert_agrees):
    model = build((1, [at_most(0, 0)], 0, 0), ONE_NUMBER)
    model.tree_.predictions[2] = 1
    assert "then b" in export_rules(model)
    assert_agrees(model, pd.DataFrame({"x": [0, 1]}))
