import datetime as dt
import json
import os
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from enum import Enum
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from saved_examples import ESTIMATORS, KEPT, example_model, example_table, expectations, without_checksum
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fasttree import MofNTreeClassifier, export_html, export_rules, export_text, load, save
from fasttree.model.saved_file import VERSION

X, Y = example_table()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and pipes")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture(scope="module")
def model():
    return MofNTreeClassifier(max_depth=2).fit(X, Y)


def reloaded(model, path):
    save(model, path)
    return load(path)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_comes_back_whole(estimator, path):
    model = example_model(estimator, is_weighted=True)
    copy = reloaded(model, path)
    assert (type(copy), vars(copy).keys()) == (estimator, vars(model).keys() - {"estimator_"})
    assert copy.schema_ == model.schema_
    for name in [*model.get_params(deep=False).keys() - {"estimator"}, *model._saved_attributes]:
        np.testing.assert_equal(getattr(copy, name), getattr(model, name))
    assert export_text(copy) == export_text(model)
    assert expectations(copy) == expectations(model)
    for name in ("feature_importances_", "coef_", "n_rules_"):
        np.testing.assert_equal(getattr(copy, name, None), getattr(model, name, None))
    save(copy, again := path.with_name("again.json"))
    assert again.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("kept", sorted(KEPT.glob("*.json")), ids=lambda kept: kept.stem)
def test_a_kept_model_still_opens_whole(kept, path):
    model = load(kept)
    assert kept.stem.startswith(f"{type(model).__name__}-v")
    assert expectations(model) == json.loads(kept.with_suffix(".expected").read_bytes())
    save(model, path)
    before, after = json.loads(kept.read_bytes()), json.loads(path.read_bytes())
    assert before.pop("parameters").items() <= after.pop("parameters").items()
    if before["version"] == 1:
        for tree in [after["tree"], *after.get("size_path", {}).get("trees", [])]:
            assert tree.pop("is_weighted", False) == ("weighted" in kept.stem or "Trepan" in kept.stem)
    assert before | {"checksum": None, "version": VERSION} == after | {"checksum": None}


@pytest.mark.parametrize(
    "kept", [*sorted(KEPT.glob("*-v1-weighted.json")), KEPT / "TrepanClassifier-v1.json"], ids=lambda kept: kept.stem
)
def test_version_1_prints_no_weighted_figure_as_a_fact(kept, path):
    model = load(kept)
    for each in [model, reloaded(model, path), *([model.at_size(1)] if hasattr(model, "at_size") else [])]:
        text = export_text(each) + export_rules(each)
        assert not re.search(r"rows?, ([\d.]+%\)|mean|sd)|accuracy|; (mean|sd)", text)
        assert "estimate" in text
        assert re.search("estimates|weighted mean", export_html(each))


def test_version_1_with_a_class_weight_of_zero_is_weighted(path):
    content = without_checksum(KEPT / "MofNTreeClassifier-v1.json")
    content["parameters"]["class_weight"] = {"dict": [["low", 0]]}
    path.write_text(json.dumps(content))
    assert load(path).tree_.is_weighted


def test_class_counts_must_agree_with_the_rest_of_the_tree(path):
    save(MofNTreeClassifier(max_depth=1, class_weight="balanced").fit(X, Y), path)
    content = without_checksum(path)
    counts = content["tree"]["class_counts"]
    for change, message in [
        ({"class_counts": [0, *counts[1:]]}, "add up"),
        ({"is_weighted": False}, "needs is_weighted"),
    ]:
        path.write_text(json.dumps(content | {"tree": content["tree"] | change}))
        with pytest.raises(ValueError, match=message):
            load(path)


def test_loading_imports_one_learner():
    code = "import sys, fasttree; fasttree.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, KEPT / "ID2of3Classifier-v1.json"], text=True)
    assert "fasttree.learners.id2of3" in modules
    assert "fasttree.learners.checklist" not in modules


def test_infinities_and_nan_part_ways_in_strict_json(path):
    values, y = np.repeat([[-np.inf], [2], [np.inf], [np.nan]], 20, axis=0), np.repeat([0, 1, 1, 2], 20)
    copy = reloaded(MofNTreeClassifier(prune=False).fit(values, y), path)
    assert copy.predict(values).tolist() == y.tolist()
    json.loads(path.read_bytes(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "labels",
    [
        ["", "\0\n\ud800é"],
        [1, "1"],
        [0.1, np.inf],
        [2**70, -1],
        [True, False],
        [b"\xff", b""],
        [(1, ("a", None)), frozenset([1, "b"])],
        [Decimal("1.10"), Decimal("2")],
        [Fraction(1, 3), 1j],
        [uuid.UUID(int=1), dt.time(9, 30)],
        [dt.date(2020, 1, 1), dt.timedelta(-1, 5, 7)],
        [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), "never"],
        [pd.Timestamp(1), pd.Timedelta(1)],
        list(pd.date_range("2020-03-29", periods=2, tz="Europe/Paris")),
        list(pd.period_range("2020-01", periods=2, freq="M")),
        list(pd.interval_range(pd.Timestamp("2020-03-28", tz="Europe/Paris"), periods=2)),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_and_names_of_any_common_type(labels, path):
    column = pd.Series(labels * 20, dtype=object)
    frame = pd.DataFrame({0: column, 1: column}).set_axis(pd.Index(labels, dtype=object, tupleize_cols=False), axis=1)
    model = MofNTreeClassifier(prune=False, categorical_features=[0, 1]).fit(frame, [0, 1] * 20)
    copy = reloaded(model, path)
    assert copy.schema_ == model.schema_
    assert copy.predict(frame).tolist() == [0, 1] * 20


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "U1", "S1", "O", "M8[ns]", "m8[s]"])
def test_classes_keep_their_dtype(dtype, path):
    y = np.array(["p", "q"] if dtype == "O" else [0, 1]).astype(dtype).repeat(20)
    model = MofNTreeClassifier().fit(np.arange(40)[:, None], y)
    np.testing.assert_array_equal(reloaded(model, path).classes_, model.classes_, strict=True)


@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": {0: np.float32(0.5), np.int64(1): 2}, "max_depth": np.int8(3), "prune": np.False_},
        {"categorical_features": np.array([False, True]), "min_samples_leaf": 0.1},
        {"categorical_features": pd.Index(["flag"]), "class_weight": "balanced"},
        {"categorical_features": {"flag"}},
        {"categorical_features": range(1, 2)},
    ],
)
def test_parameters_refit_the_same_model(parameters, path):
    frame, y = X[["number", "flag"]], (Y == "high").astype(int)
    model = MofNTreeClassifier(**parameters).fit(frame, y)
    assert export_text(clone(reloaded(model, path)).fit(frame, y)) == export_text(model)


def test_a_random_state_goes_on_where_it_was(path):
    model = MofNTreeClassifier(random_state=np.random.RandomState(5)).fit(X, Y)
    model.random_state.normal()
    assert reloaded(model, path).random_state.normal(size=3).tolist() == model.random_state.normal(size=3).tolist()


def test_sets_of_categories_over_several_words(path):
    frame = pd.DataFrame({"code": pd.Categorical(np.arange(128).repeat(10))})
    y = np.isin(frame["code"], [0, 62, 63, 64, 127])
    assert reloaded(MofNTreeClassifier(prune=False).fit(frame, y), path).predict(frame).tolist() == y.tolist()


def test_new_spacing_order_and_line_endings_do_no_harm(model, path):
    save(model, path)
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert export_text(load(path)) == export_text(model)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    class Changed(MofNTreeClassifier):
        pass

    path.write_text("old")
    shades = pd.DataFrame({"shade": list(Enum("Shade", ["DARK", "LIGHT"]))})
    with pytest.raises(TypeError, match="a Shade, in column 'shade'"):
        save(MofNTreeClassifier(categorical_features=[0]).fit(shades, [0, 1]), path)
    with pytest.raises(TypeError, match="not a Changed"):
        save(Changed().fit([[0]], [0]), path)
    with pytest.raises(NotFittedError):
        save(MofNTreeClassifier(), path)
    unreadable = MofNTreeClassifier().fit([[0]], [0])
    unreadable.tree_.predictions[0] = 5
    with pytest.raises(ValueError, match=r"Cannot save.*predictions"):
        save(unreadable, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(model, path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_errors_name_the_path(model, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        save(model, tmp_path / "absent" / "model.json")
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        load(tmp_path / "model.json")
    with pytest.raises(ValueError, match="not a regular file"):
        save(model, tmp_path)


@posix_only
def test_saving_follows_a_link_and_keeps_permissions(model, path):
    path.touch(0o600)
    (link := path.with_name("latest.json")).symlink_to(path)
    save(model, link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).n_conditions_ == model.n_conditions_


@posix_only
def test_a_pipe_is_not_replaced(model, path):
    os.mkfifo(path)
    with pytest.raises(ValueError, match="not a regular file"):
        save(model, path)
    assert path.is_fifo()


def test_a_read_only_file_is_not_replaced(model, path):
    path.write_text("old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write to any file")
    with pytest.raises(PermissionError):
        save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
