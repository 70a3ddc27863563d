"""Every method of construction and each rule learner, side by side.

python bench/construction.py table           accuracy, size and time on eight problems
python bench/construction.py speed [NOISE]   100,000 rows of 100 bits, against one full scikit-learn tree
python bench/construction.py ripper [ROWS]   the rule learners against wittgenstein's RIPPER
"""

import os
import sys
import time
from pathlib import Path

import concepts
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fasttree import AQClassifier, FeatureConstructor, Greedy3Classifier, MofNTreeClassifier, read_table
from fasttree.learners.feature_methods import METHODS

DATA = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data")) / "classic"
LARGE_DNF = concepts.random_dnf(0, 100, 12, (4, 7))


def plain_tree():
    return MofNTreeClassifier(max_test_size=1, refine=False)


def generated(concept_of, n_rows, n_columns):
    return [
        (
            *concepts.draw(concept_of(seed), n_rows, n_columns, seed),
            *concepts.draw(concept_of(seed), 5000, n_columns, 9),
        )
        for seed in range(3)
    ]


def read(name):
    X = read_table(DATA / f"{name}.arff")
    return X, X.pop(X.columns[-1])


def folds(name):
    X, y = read(name)
    parts = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    return [(X.iloc[training], y[training], X.iloc[held], y[held]) for training, held in parts]


def size_of(model):
    """The model's conditions, and the primitives in each new feature that it uses."""
    if not isinstance(model, Pipeline):
        return model.n_conditions_
    used = model[1].feature_importances_[model[0].n_features_in_ :] > 0
    return model[1].n_conditions_ + np.dot(model[0].feature_sizes_, used)


def timed(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def print_table(heading, rows):
    for row in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def table():
    problems = {
        "DNF": generated(lambda seed: concepts.random_dnf(seed, 40, 8), 2000, 40),
        "Multiplexer": generated(lambda _: concepts.multiplexer(3), 1600, 32),
        "Parity": generated(lambda _: concepts.parity(4), 1280, 16),
        "Majority": generated(lambda _: concepts.majority(9), 1000, 20),
        **{f"MONK-{n}": [(*read(f"monks-{n}.train"), *read(f"monks-{n}.test"))] for n in (1, 2, 3)},
        "Tic-tac-toe": folds("tic-tac-toe"),
        "Promoters": folds("promoters"),
    }
    models = {"plain tree": plain_tree()}
    models |= {f"`{method}`": make_pipeline(FeatureConstructor(method), plain_tree()) for method in METHODS}
    models |= {"GREEDY3": Greedy3Classifier(), "AQ": AQClassifier()}
    models |= {f"`{name}`, AQ": make_pipeline(FeatureConstructor(name), AQClassifier()) for name in ("dci", "hci")}

    def cell(model, splits):
        found = [(timed(model, X, y), model.score(*held_out), size_of(model)) for X, y, *held_out in splits]
        seconds, accuracy, size = np.mean(found, axis=0)
        return f"{100 * accuracy:.1f} / {size:.0f} / {1000 * seconds:.0f}"

    rows = [[name, *(cell(model, splits) for splits in problems.values())] for name, model in models.items()]
    print_table(["Accuracy % / size / ms", *problems], rows)


def speed(noise="0"):
    X, y = concepts.draw(LARGE_DNF, 100_000, 100, noise=float(noise))
    models = {"scikit-learn's tree": DecisionTreeClassifier(random_state=0)}
    models |= {f"`{method}`": FeatureConstructor(method) for method in METHODS}
    models |= {"GREEDY3": Greedy3Classifier(), "AQ": AQClassifier()}
    seconds = {name: timed(model, X, y) for name, model in models.items()}
    rows = [[name, f"{taken:.2f}", f"{taken / seconds[next(iter(models))]:.2f}"] for name, taken in seconds.items()]
    print_table([f"{float(noise):.0%} noise", "Seconds", "Times the tree's"], rows)


def ripper(n_rows="100000"):
    from wittgenstein import RIPPER

    (X, y), (X_test, y_test) = (concepts.draw(LARGE_DNF, n, 100, seed) for seed, n in enumerate([int(n_rows), 5000]))
    X, X_test = (pd.DataFrame(each).add_prefix("x") for each in (X, X_test))
    for model in (Greedy3Classifier(), AQClassifier(), RIPPER(k=1, random_state=0)):
        seconds = timed(model, X, y)
        print(f"{type(model).__name__}: {seconds:.3f} s, {np.mean(model.predict(X_test) == y_test):.2%}", flush=True)


if __name__ == "__main__":
    {"table": table, "speed": speed, "ripper": ripper}[sys.argv[1]](*sys.argv[2:])
