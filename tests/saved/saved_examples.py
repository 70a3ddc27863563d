"""A table with each kind of column, each estimator's model of it, and ways to edit saved files."""

import copy
import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fasttree import MofNTreeClassifier
from fasttree.learners.saving import MODULES, find_estimator
from fasttree.model import saved_values

KEPT = Path(__file__).with_name("kept")
ESTIMATORS = [
    estimator
    for name, module in MODULES.items()
    if module.startswith("learners.") and find_spec(f"fasttree.{module}") and (estimator := find_estimator(name))
]
ODD_VALUES = [
    *[None, True, False, 0, 1, 2, -1, 64, 129, 2**31, 2**63, -(2**63), 10**400, 0.5, -0.0, 1e308],
    *["", "a", "inf", "-inf", "nan", "sNaN", "category", "date", "boolean", "object", "D", "ns", "datetime64[s]"],
    *[[], [0], [[]], ["a"], {}, {"a": 1}, {"float": ["nan"]}, {"tuple": [[]]}, {"timedelta": [0, 60]}],
]


def example_table():
    """Made by arithmetic, so that it is the same under every NumPy. The kept models depend on it."""
    i = np.arange(600)
    days = (i * 11 % 23 * 40).astype("M8[D]").astype("M8[us]")
    X = pd.DataFrame(
        {
            "number": np.where(i % 17 == 0, np.nan, i * 7 % 19 / 10),
            "flag": i * 5 % 7 < 3,
            "colour": np.array(["red", "green", "blue", None])[i * 3 % 13 % 4],
            "day": days,
            "zoned": pd.Series(days[::-1]).dt.tz_localize("UTC"),
            "wait": (i * 3 % 11).astype("m8[h]").astype("m8[us]"),
            "band": pd.cut(i % 29, [-1, 9, 19, 29]),
        }
    )
    signs = (X["number"] > 1).astype(int) + X["flag"] + (X["colour"] == "red") + (i % 29 < 10)
    is_late = (X["day"] > "1971-09-01") | (X["zoned"] > "1972-01-01") | (X["wait"] > pd.Timedelta(hours=8))
    return X, np.where(signs >= 2, "high", np.where(is_late, "late", "low"))


def example_inputs(model):
    X = example_table()[0]
    if type(model).__name__ in ("ID3Classifier", "VersionSpaceClassifier"):
        return X[["flag", "colour", "band"]].fillna({"colour": "grey"}).astype("category")
    return X


def example_model(estimator, is_weighted=False):
    needed = {
        "RevisedRulesClassifier": {"rules": "if flag then high"},
        "TrepanClassifier": {"estimator": MofNTreeClassifier()},
    }
    model = estimator(**needed.get(estimator.__name__, {}))
    X, y = example_table()
    if is_regressor(model):
        y = np.where(y == "high", 40 - 9 * X["number"].fillna(1), X["wait"].dt.seconds / 3600) + 5 * X["flag"]
    elif estimator.__name__ == "VersionSpaceClassifier":
        y = X["flag"] & (X["colour"] == "red")
    elif not get_tags(model).classifier_tags.multi_class:
        y = y == "high"
    is_weighted &= has_fit_parameter(model, "sample_weight")
    return model.fit(example_inputs(model), y, **{"sample_weight": np.linspace(0.1, 1, len(y))} if is_weighted else {})


def expectations(model):
    """What a model says of the example's rows: by leaf, if the leaf decides."""
    X, tree = example_inputs(model), model.tree_
    leaves = model.apply(X).tolist()
    keys = list(map(str, leaves if tree.blending is tree.equations is None else range(len(X))))
    methods = (
        {"numbers": "predict"} if is_regressor(model) else {"classes": "predict", "probabilities": "predict_proba"}
    )
    results = {name: getattr(model, method)(X).tolist() for name, method in methods.items()}
    by_key = {name: dict(zip(keys, values, strict=True)) for name, values in results.items()}
    assert all([by_key[name][key] for key in keys] == results[name] for name in results)
    return {"leaves": leaves, **by_key}


def without_checksum(path):
    content = json.loads(path.read_bytes())
    del content["checksum"]
    return content


def odd_value(rng, depth=0):
    if depth < 2 and rng.random() < 0.4:
        return {rng.choice(list(saved_values._FORMS)): [odd_value(rng, depth + 1) for _ in range(rng.randrange(4))]}
    return copy.deepcopy(rng.choice(ODD_VALUES))


def mutate(rng, content, favoured=("schema", "tree", "tree")):
    parent, key = content, rng.choice([*favoured, *content])
    while isinstance(child := parent.get(key) if isinstance(parent, dict) else parent[key], dict | list):
        if not child or rng.random() < 0.1:
            break
        parent, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
    if type(child) is int and rng.random() < 0.6:
        parent[key] += rng.choice([-1, 1])
    elif child is not None and rng.random() < 0.1:
        del parent[key]
    else:
        parent[key] = odd_value(rng)
