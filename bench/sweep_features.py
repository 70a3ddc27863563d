"""Each public feature as a job on (X, numbers, classes), beside the best peers that run in this process."""

from dataclasses import dataclass, field

import lightgbm
import numpy as np
import pandas as pd
from peers import LIGHTGBM
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree

PLAIN = {"max_depth": 8, "max_test_size": 1, "prune": False, "refine": False}
MOST_CART_ROWS = 200_000


def _booster(X, y, objective):
    settings = LIGHTGBM | {"objective": objective, "bin_construct_sample_cnt": 20_000}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), 1)


def _coded(X):
    return X.assign(shop=X["shop"].cat.codes) if "shop" in getattr(X, "columns", ()) else X


# LightGBM would grow a tree for each of many classes, so there it gets their numbers as its target.
PEERS = {
    "LightGBM": lambda X, _, y: _booster(X, y, "binary" if y.max() == 1 else "l2"),
    "LightGBM, l2": lambda X, y, _: _booster(X, y, "l2"),
    "CART, depth 8": lambda X, _, y: DecisionTreeClassifier(max_depth=8).fit(_coded(X), y),
    "CART, depth 8, l2": lambda X, y, _: DecisionTreeRegressor(max_depth=8).fit(_coded(X), y),
    "full CART": lambda X, _, y: DecisionTreeClassifier().fit(_coded(X), y),
    "full CART, l2": lambda X, y, _: DecisionTreeRegressor().fit(_coded(X), y),
    "Ridge": lambda X, y, _: Ridge().fit(X, y),
    "LinearRegression": lambda X, y, _: LinearRegression().fit(X, y),
    "SGDRegressor": lambda X, y, _: SGDRegressor(eta0=1e-5).partial_fit(X, y),
}


def peers_at(names, n_rows):
    """Exact trees are left out where they would take minutes, or where LightGBM is far quicker."""
    slow = {"full CART": MOST_CART_ROWS, "CART, depth 8": 10_000}
    return [name for name in names if n_rows <= slow.get(name.removesuffix(", l2"), np.inf)]


@dataclass(frozen=True)
class Feature:
    job: object
    peers: list = field(default_factory=list)
    most_rows: float = np.inf
    is_discrete: bool = False  # it gets each column as four levels


def classify(name, **settings):
    return lambda X, _, y: getattr(fasttree, name)(**settings).fit(X, y)


def regress(name, **settings):
    return lambda X, y, _: getattr(fasttree, name)(**settings).fit(X, y)


def _extract(X, _, y):
    def box(rows):
        return np.asarray(pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows))[0] > 0.5)

    return fasttree.TrepanClassifier(box, max_conditions=16).fit(X, y)


def _curve(function):
    return lambda X, _, y: getattr(fasttree, function)(fasttree.MofNTreeClassifier(**PLAIN), X, y)


ONE_TREE, ONE_REGRESSION_TREE = ["LightGBM", "CART, depth 8"], ["LightGBM, l2", "CART, depth 8, l2"]
FEATURES = {
    "plain tree": Feature(classify("MofNTreeClassifier", **PLAIN), ONE_TREE),
    "plain regression": Feature(regress("MofNTreeRegressor", **PLAIN), ONE_REGRESSION_TREE),
    "m-of-n, depth 8": Feature(classify("MofNTreeClassifier", **PLAIN | {"max_test_size": 16}), ONE_TREE),
    "default tree": Feature(classify("MofNTreeClassifier"), ["full CART"]),
    "default regression": Feature(regress("MofNTreeRegressor"), ["full CART, l2"]),
    "no depth limit": Feature(classify("MofNTreeClassifier", **PLAIN | {"max_depth": None}), ["full CART"]),
    "checklist": Feature(classify("ChecklistClassifier"), ONE_TREE),
    "ID2-of-3": Feature(classify("ID2of3Classifier"), ["full CART"], 100_000),
    "X-of-N": Feature(classify("XofNTreeClassifier"), ["full CART"], 1_000_000),
    "ID3": Feature(classify("ID3Classifier"), ["full CART"], 1_000_000, is_discrete=True),
    "C4.5": Feature(classify("C45Classifier"), ["full CART"], 1_000_000),
    "PART": Feature(classify("PARTClassifier"), ["full CART"], 100_000),
    "Greedy3": Feature(classify("Greedy3Classifier"), ["full CART"], 1_000_000),
    "AQ": Feature(classify("AQClassifier"), ["full CART"], 1_000_000),
    "M5'": Feature(regress("M5Regressor"), ["full CART, l2"], 1_000_000),
    "least squares": Feature(regress("M5LinearRegressor"), ["Ridge", "LinearRegression"]),
    "LMS": Feature(lambda X, y, _: fasttree.LMSRegressor().partial_fit(X, y), ["SGDRegressor"]),
    "TREPAN": Feature(_extract),
    "features": Feature(classify("FeatureConstructor"), ["full CART"], 1_000_000),
    "treatments": Feature(lambda X, _, y: fasttree.find_treatments(X, y, [0, 1])),
    "learning curve": Feature(_curve("learning_curve"), most_rows=1_000_000),
    "progressive sample": Feature(_curve("progressive_sample"), ONE_TREE),
}
