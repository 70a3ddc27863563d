"""TREPAN against a CART surrogate, and its own time: `python bench/trepan.py [design|unseen|time] [SET ...]`."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import workloads
from boxes import BOXES, data_set, encoded, fitted_box
from sklearn.tree import DecisionTreeClassifier

from fasttree import MofNTreeClassifier, TrepanClassifier

SETS = {
    "design": ["adult", "car", "credit-g", "heart-c", "hypothyroid", "segment-challenge"],
    "unseen": ["breast-cancer", "connect-4", "diabetes", "kr-vs-kp", "splice", "vote"],
}
SIZE = 16


def disagreements(name, box_name, fold):
    box, X, held = fitted_box(name, box_name, fold)
    labels, answers = box.predict(X), box.predict(held)
    models = {
        "CART": encoded(DecisionTreeClassifier(max_leaf_nodes=SIZE + 1, random_state=0)).fit(X, labels),
        "no queries": MofNTreeClassifier(max_conditions=SIZE).fit(X, labels),
        "marginals": TrepanClassifier(box, max_conditions=SIZE, sampler="marginals").fit(X),
        "neighbors": TrepanClassifier(box, max_conditions=SIZE).fit(X),
    }
    return {key: 100 * np.mean(model.predict(held) != answers) for key, model in models.items()}


def fidelity(names):
    """Each third of a set is held out in turn: for every box, or of a set of over 2,000 rows, for one box each."""
    rows = {}
    for name in names:
        is_small = len(data_set(name)[1]) <= 2_000
        for index, box in enumerate(BOXES):
            rows |= {(name, box, fold): disagreements(name, box, fold) for fold in (range(3) if is_small else [index])}
    cases = pd.DataFrame(rows).T
    by_set = cases.groupby(level=0).mean()
    fewer = 100 * (1 - by_set.div(by_set["CART"], axis=0)).mean()
    print(pd.concat([by_set, fewer.to_frame("% fewer than CART").T]).round(2).to_string())


def seconds_outside(predict, X):
    inside = []

    def timed(rows):
        start = time.perf_counter()
        answers = predict(rows)
        inside.append(time.perf_counter() - start)
        return answers

    start = time.perf_counter()
    TrepanClassifier(timed).fit(X)
    return time.perf_counter() - start - sum(inside)


def times():
    cases = {f"{name}, network": fitted_box(name, "network", 0)[:2] for name in ("adult", "connect-4")}
    for n_rows, n_columns in [(1_000, 20), (10_000, 20), (10_000, 50), (1_000_000, 50)]:
        data = workloads.continuous(n_rows, n_columns)
        box = BOXES["network"]().set_params(max_iter=10).fit(data.X[:10_000], data.y[:10_000])
        cases[f"continuous, {n_rows:,} x {n_columns}"] = box, data.X
    for name, (box, X) in cases.items():
        print(f"{name}: {np.median([seconds_outside(box.predict, X) for _ in range(3)]):.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *names = sys.argv[1:] or ["design"]
    if part == "time":
        times()
    else:
        fidelity(names or SETS[part])
