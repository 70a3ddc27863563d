"""The curves against full fits: `python bench/learning_curves.py [forecasts|unseen|plateau ...]`."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from boxes import data_set, remember
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fasttree import MofNTreeClassifier, learning_curve, progressive_sample
from fasttree.curves.curve import LearningCurve

DESIGN = ["adult", "car", "hypothyroid", "letter", "segment-challenge", "supermarket", "credit-g"]
UNSEEN = ["connect-4", "kr-vs-kp", "mushroom", "splice", "diabetes", "soybean"]
LEARNERS = {
    "CART": DecisionTreeClassifier(random_state=0),
    "logistic": make_pipeline(StandardScaler(with_mean=False), LogisticRegression(C=0.1, tol=1e-2)),
    "m-of-n": MofNTreeClassifier(refine=False, n_jobs=1),
}
N_FIFTHS = 3


@remember
def table(name, learner):
    X, y = data_set(name)
    is_common = np.bincount(y)[y] >= 20
    X = X if learner == "m-of-n" else pd.get_dummies(X).fillna(0).to_numpy(np.float32)
    return X[is_common], y[is_common]


@remember
def full_error(name, learner):
    """The rows in a training set of ten-fold cross-validation, and its error. A large set runs three of the folds."""
    X, y = table(name, learner)
    folds = list(KFold(10, shuffle=True, random_state=0).split(y))[: 3 if len(y) > 10_000 else 10]
    return len(folds[0][0]), 1 - cross_val_score(LEARNERS[learner], X, y, cv=folds).mean()


@remember
def measure(name, learner, fifth):
    X, y = table(name, learner)
    rows = np.lexsort((np.random.default_rng(0).random(len(y)), y))[fifth::5]
    curve = learning_curve(LEARNERS[learner], X.take(rows, axis=0), y[rows])
    return curve.sizes, curve.errors, curve.standard_errors


def forecasts(names):
    rows = []
    for name in names:
        for learner in LEARNERS:
            n_rows, actual = full_error(name, learner)
            for fifth in range(1 if n_rows > 10_000 else N_FIFTHS):
                curve = LearningCurve(*measure(name, learner, fifth))
                guess = curve.error_at(n_rows)
                misses = 100 * np.abs(np.array([guess.estimate, curve.errors[-1]]) - actual)
                rows.append((name, n_rows, *misses, 100 * (guess.high - guess.low), guess.low <= actual <= guess.high))
    columns = ["set", "rows", "miss", "miss of the last error", "width", "covered"]
    by_set = pd.DataFrame(rows, columns=columns).groupby("set").mean().sort_values("rows")
    large = by_set[by_set["rows"] >= 2_000]
    return pd.concat([by_set, pd.DataFrame({"mean": by_set.mean(), "mean, from 2,000 rows": large.mean()}).T])


def plateau_table(n_rows=5_200_000):
    """At least 3 of 5 thresholds among 20 columns, with a tenth of the labels flipped."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 20), np.float32)
    return X, ((X[:, :5] > [0.3, 0.4, 0.5, 0.6, 0.7]).sum(axis=1) >= 3) ^ (rng.random(n_rows) < 0.1)


def plateau(names):
    learners = {
        "booster": HistGradientBoostingClassifier(random_state=0),
        "logistic": LogisticRegression(),
        "m-of-n": MofNTreeClassifier(),
    }
    (X, X_test), (y, y_test) = (np.split(part, [5_000_000]) for part in plateau_table())
    for name in names or learners:
        start = time.perf_counter()
        sample = progressive_sample(learners[name], X, y)
        middle = time.perf_counter()
        print(f"{name}: {sample.n_rows:,} rows in {middle - start:.2f} s, {1 - sample.model.score(X_test, y_test):.2%}")
        middle = time.perf_counter()
        full = clone(learners[name]).fit(X, y)
        print(f"{name}: all rows in {time.perf_counter() - middle:.2f} s, {1 - full.score(X_test, y_test):.2%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, *names = sys.argv[1:] or ["forecasts"]
    if part == "plateau":
        plateau(names)
    else:
        print(forecasts(names or {"forecasts": DESIGN, "unseen": UNSEEN}[part]).round(2).to_string())
