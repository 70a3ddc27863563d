"""Each public feature as a job on (X, y), beside the quickest peers that run in this process."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from peers import LIGHTGBM

import fasttree

PLAIN = {"max_depth": 8, "max_test_size": 1, "prune": False, "refine": False}
PLAIN_OPTIONS = "--max-depth=8 --max-test-size=1 --no-prune --no-refine"
SUPPORT = 0.01
RULES = "if at least 2 of: x0 > 0.5, x1 > 1, x2 < 9 then 1\nelse 0"


@dataclass(frozen=True)
class Peer:
    """It is text, so that it can also run as a script that imports nothing else."""

    imports: str
    call: str
    most_rows: float = np.inf
    takes: str = "numbers"  # or "categories", "frame" or "lists". The conversion is not timed

    @cached_property
    def job(self):
        names = {}
        exec(f"{self.imports}\ndef job(X, y): return {self.call}", names)
        return names["job"]

    @property
    def script(self):
        table = "X = pandas.read_parquet(sys.argv[1]); y = X.pop('y') if 'y' in X else None"
        lists = "X = [row.nonzero()[0].tolist() for row in X.to_numpy()]" * (self.takes == "lists")
        return f"import pandas, sys\n{self.imports}\n{table}\n{lists}\n{self.call}"


def _booster(objective, **changes):
    settings = f"{LIGHTGBM | changes | {'bin_construct_sample_cnt': 20_000}} | {{'objective': {objective}}}"
    return Peer("import lightgbm", f"lightgbm.train({settings}, lightgbm.Dataset(X, y), 1)", takes="categories")


def _scikit(module, name, call, most_rows=np.inf):
    return Peer(f"from sklearn.{module} import {name}", name + call, most_rows)


def _pyfim(name):
    return Peer("import fim", f"fim.{name}(X, supp={100 * SUPPORT}, report='a')", 1_000_000, "lists")


# LightGBM would grow a tree for each of many classes, so there it gets their numbers as its target.
# A peer's most rows leave it out where it would take many minutes, or where another is far quicker.
PEERS = {
    "LightGBM": _booster("'binary' if y.max() == 1 else 'l2'"),
    "LightGBM, l2": _booster("'l2'"),
    "LightGBM, 17 leaves": _booster("'binary' if y.max() == 1 else 'l2'", num_leaves=17, max_depth=-1),
    "CART, depth 8": _scikit("tree", "DecisionTreeClassifier", "(max_depth=8).fit(X, y)", 10_000),
    "CART, depth 8, l2": _scikit("tree", "DecisionTreeRegressor", "(max_depth=8).fit(X, y)", 10_000),
    "full CART": _scikit("tree", "DecisionTreeClassifier", "().fit(X, y)", 1_000_000),
    "full CART, l2": _scikit("tree", "DecisionTreeRegressor", "().fit(X, y)", 1_000_000),
    "Ridge": _scikit("linear_model", "Ridge", "().fit(X, y)"),
    "SGDRegressor": _scikit("linear_model", "SGDRegressor", "(eta0=1e-5, max_iter=1, tol=None).fit(X, y)"),
    "pyfim eclat": _pyfim("eclat"),
    "pyfim fpgrowth": _pyfim("fpgrowth"),
    "mlxtend": Peer(
        "from mlxtend.frequent_patterns import apriori, association_rules",
        f"association_rules(apriori(X, {SUPPORT}, low_memory=True), min_threshold=0.3)",
        1_000_000,
        "frame",
    ),
}


@dataclass(frozen=True)
class Feature:
    job: object
    peers: tuple = ()
    command: str = ""  # the shell's, without the file
    table: str = "classes"  # a form in sweep_tables.FORMS
    most_rows: float = np.inf


def fit(name, **settings):
    return lambda X, y: getattr(fasttree, name)(**settings).fit(X, y)


def _extract(X, y):
    def box(rows):
        return np.asarray(rows["x0"] if hasattr(rows, "columns") else rows[:, [0]].sum(axis=1)).ravel() > 0.5

    return fasttree.TrepanClassifier(box, max_conditions=16).fit(X, y)


def _curve(function):
    return lambda X, y: getattr(fasttree, function)(fasttree.MofNTreeClassifier(**PLAIN), X, y)


ONE_TREE, FULL_TREE = ("LightGBM", "CART, depth 8"), ("full CART",)
FEATURES = {
    "plain tree": Feature(fit("MofNTreeClassifier", **PLAIN), ONE_TREE, f"fit {PLAIN_OPTIONS}"),
    "plain regression": Feature(
        fit("MofNTreeRegressor", **PLAIN), ("LightGBM, l2", "CART, depth 8, l2"), f"fit {PLAIN_OPTIONS}", "numbers"
    ),
    "m-of-n, depth 8": Feature(fit("MofNTreeClassifier", **PLAIN | {"max_test_size": 16}), ONE_TREE),
    "no depth limit": Feature(fit("MofNTreeClassifier", **PLAIN | {"max_depth": None}), FULL_TREE),
    "default tree": Feature(fit("MofNTreeClassifier"), FULL_TREE, "fit"),
    "default regression": Feature(fit("MofNTreeRegressor"), ("full CART, l2",), "fit", "numbers"),
    "16 conditions": Feature(
        fit("MofNTreeClassifier", max_conditions=16), ("LightGBM, 17 leaves",), "fit --max-conditions=16"
    ),
    "checklist": Feature(fit("ChecklistClassifier"), ONE_TREE, "fit --learner=checklist"),
    "ID2-of-3": Feature(fit("ID2of3Classifier"), FULL_TREE, "fit --learner=id2of3", most_rows=1_000_000),
    "X-of-N": Feature(fit("XofNTreeClassifier"), FULL_TREE, "fit --learner=xofn"),
    "ID3": Feature(fit("ID3Classifier"), FULL_TREE, "fit --learner=id3", "levels"),
    "C4.5": Feature(fit("C45Classifier"), FULL_TREE, "fit --learner=c45"),
    "PART": Feature(fit("PARTClassifier"), FULL_TREE, "fit --learner=part", most_rows=100_000),
    "GREEDY3": Feature(fit("Greedy3Classifier"), FULL_TREE, "fit --learner=greedy3"),
    "AQ": Feature(fit("AQClassifier"), FULL_TREE, "fit --learner=aq"),
    "version space": Feature(fit("VersionSpaceClassifier"), FULL_TREE, "fit --learner=version-space", "conjunction"),
    "revision": Feature(lambda X, y: fasttree.revise_rules(RULES, X, y), FULL_TREE),
    "features": Feature(fit("FeatureConstructor"), FULL_TREE),
    "M5'": Feature(fit("M5Regressor"), ("full CART, l2",), "fit --learner=m5", "numbers"),
    "least squares": Feature(fit("M5LinearRegressor"), ("Ridge",), "fit --learner=linear", "numbers"),
    "LMS": Feature(fit("LMSRegressor", max_iter=1), ("SGDRegressor",), "fit --learner=lms --max-iter=1", "numbers"),
    "TREPAN": Feature(_extract),
    "learning curve": Feature(_curve("learning_curve"), (), f"curve {PLAIN_OPTIONS}"),
    "progressive sample": Feature(_curve("progressive_sample"), ONE_TREE, f"curve --progressive {PLAIN_OPTIONS}"),
    "treatments": Feature(lambda X, y: fasttree.find_treatments(X, y, np.unique(y)), (), "treatments --order=0,1"),
    "itemsets": Feature(
        lambda X, _: fasttree.frequent_itemsets(X, SUPPORT),
        ("pyfim eclat", "pyfim fpgrowth"),
        f"itemsets --min-support={SUPPORT}",
        "baskets",
    ),
    "association rules": Feature(
        lambda X, _: fasttree.association_rules(X, min_threshold=0.3, min_support=SUPPORT),
        ("mlxtend",),
        f"rules --min-support={SUPPORT} --min-threshold=0.3",
        "baskets",
    ),
}
