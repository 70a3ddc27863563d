"""A damaged file gets a ValueError, or else gives a model that works."""

import json
import os
import pickle
import random
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
from saved_examples import KEPT, example_table, mutate, without_checksum

import fasttree
from fasttree import load
from fasttree.model import saved_file

GOOD = KEPT / "MofNTreeClassifier-v1.json"
X = example_table()[0][:60]
N_MUTATIONS = int(os.environ.get("FASTTREE_FUZZ_ROUNDS", "1500"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def edited(place, value):
    content = without_checksum(GOOD)
    *way, last = [int(step) if step.isdigit() else step for step in place.split("/")]
    reduce(getitem, way, content)[last] = value
    return json.dumps(content)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("version", 3, "newer format version 3.*Upgrade"),
        ("tree/is_weighted", 1, "is_weighted must be true or false"),
        ("tree/class_counts", [1], "class_counts has 1 items"),
        ("version", 0, "no format version 0"),
        ("version", True, "version must be a whole number"),
        ("format", "other", "not a fasttree model"),
        ("checksum", "0", "checksum does not match"),
        ("estimator", "os.system", "no estimator 'os.system'"),
        ("estimator", "save", "no estimator 'save'"),
        ("estimator", "export_text", "no estimator 'export_text'"),
        ("estimator", "ID2of3Classifier", "unknown field 'size_path'"),
        ("attributes", {"predict": 1}, "unknown field 'attributes'"),
        ("extra", 1, "unknown field 'extra'"),
        ("parameters/predict", 1, "no parameter 'predict'"),
        ("parameters/n_jobs", {"eval": ["1"]}, "unknown type"),
        ("parameters/n_jobs", json.loads("[" * 40 + "]" * 40), "nested more than 32"),
        ("parameters/random_state", {"numpy.RandomState": [[1] * 624, 10**6, 0, 0.0]}, "outside the key"),
        ("parameters/n_jobs", {"fraction": [1, {"decimal": ["1e999999999"]}]}, "bad fraction"),
        ("classes", {"numpy.array": ["U999999999", ["a"]]}, "dtype is unknown"),
        ("classes", {"numpy.array": ["str", ["a" * 30_000] + [""] * 30_000]}, "too large"),
        ("classes", {"numpy.array": ["int8", [1, 2, 300]]}, "out of range"),
        ("classes", {"numpy.array": ["str", ["a", "a", "b"]]}, "repeat"),
        ("classes", {"numpy.array": ["str", ["a", "b"]]}, "items, not"),
        ("schema/n_columns", 2**40, "n_columns must be from 1"),
        ("schema/names/0", "flag", "repeat"),
        ("schema/names/0", [], "cannot be a label"),
        ("schema/kinds/1/labels", [], "no labels"),
        ("schema/kinds/1/labels", list(range(65_535)), "more than 65,534"),
        ("schema/kinds/1/column", 1, "repeats column"),
        ("tree/nodes/n", [], "do not form a tree"),
        ("tree/nodes/n", [0, 1, 0], "do not form a tree"),
        ("tree/nodes/n/0", 129, "outside"),
        ("tree/nodes/m/0", 0, "m must be from 1 to n"),
        ("tree/nodes/m/0", 100, "m must be from 1 to n"),
        ("tree/nodes/predictions/0", 3, "outside"),
        ("tree/nodes/predictions/0", 1.0, "no int"),
        ("tree/nodes/probabilities/0", 2, "outside"),
        ("tree/nodes/class_weights/0", "inf", "outside"),
        ("tree/conditions/column/0", 7, "outside"),
        ("tree/conditions/column/0", -1, "outside"),
        ("tree/conditions/codes/0", [4], "outside its column"),
        ("tree/conditions/codes", [], "a list for each"),
        ("tree/conditions/threshold/0", "nan", "no float64"),
        ("tree/conditions/threshold/0", 10**400, "too large"),
        ("tree/conditions/negated/0", 2, "no bool"),
    ],
    ids=lambda argument: str(argument)[:30],
)
def test_each_fault_is_named(path, place, value, message):
    path.write_text(edited(place, value))
    with pytest.raises(ValueError, match=rf"Cannot load .*model\.json: .*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not strict JSON"),
        (pickle.dumps([1]), "not strict JSON"),
        (b"[1]", "not a fasttree model"),
        (b'{"a": NaN}', "not a finite number"),
        (b'{"a": 1e999}', "not a finite number"),
        (b'{"a": 1, "a": 2}', "same field twice"),
        (b"[" * 1_000_000, "nested too deeply"),
        (b"9" * 100_000, "not strict JSON"),
    ],
    ids=lambda argument: ascii(argument[:12]),
)
def test_files_that_are_no_model(path, data, message):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_file_past_the_size_limit(monkeypatch):
    monkeypatch.setattr(saved_file, "MOST_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit of 100 bytes"):
        load(GOOD)


def test_a_parameter_that_the_file_lacks_keeps_its_default(path):
    path.write_text(edited("parameters", {}))
    assert load(path).get_params() == fasttree.MofNTreeClassifier().get_params()


def test_no_cut_or_changed_byte_gives_another_model(path):
    rng, data, expected = random.Random(0), GOOD.read_bytes(), load(GOOD).predict_proba(X).tolist()
    n_refused = 0
    for _ in range(N_MUTATIONS):
        at = rng.randrange(len(data))
        path.write_bytes(
            data[:at] + rng.choice([b"", b"7", bytes([rng.randrange(256)])]) + data[at + 1 :] * (at % 9 > 0)
        )
        try:
            model = load(path)
        except ValueError:
            n_refused += 1
        else:
            assert model.predict_proba(X).tolist() == expected
    assert n_refused > 0.9 * N_MUTATIONS


def test_edited_files_are_refused_or_work(path):
    rng, n_loaded = random.Random(int(os.environ.get("FASTTREE_FUZZ_SEED", "0"))), 0
    for _ in range(N_MUTATIONS):
        content = without_checksum(rng.choice(sorted(KEPT.glob("*.json"))))
        for _ in range(rng.choice([1, 1, 2])):
            mutate(rng, content)
        path.write_text(json.dumps(content))
        try:
            model = load(path)
        except ValueError:
            continue
        n_loaded += 1
        assert model.tree_.gains_by_column(model.n_features_in_).shape == (model.n_features_in_,)
        assert all(export(model) for export in (fasttree.export_text, fasttree.export_rules, fasttree.export_html))
        with suppress(ValueError):  # the table may no longer suit the schema
            assert len(model.predict(X)) == len(X)
            assert fasttree.export_sql(model)
            assert compile(fasttree.export_python(model), "model", "exec")
    assert 0.05 * N_MUTATIONS < n_loaded < 0.6 * N_MUTATIONS
