"""Real data sets and the black boxes fitted to them, for the benchmarks of TREPAN and the curves."""

import warnings

import numpy as np
import pandas as pd
from accuracy import RESULTS, load
from joblib import Memory
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MOST_ROWS = 15_000  # so that a training fold has 10,000
BOXES = {
    "network": lambda: MLPClassifier((32,), alpha=0.01, learning_rate_init=0.003, max_iter=60, random_state=0),
    "forest": lambda: RandomForestClassifier(100, random_state=0),
    "booster": lambda: HistGradientBoostingClassifier(random_state=0),
}
remember = Memory(RESULTS / "cache", verbose=0).cache


def data_set(name):
    return load_breast_cancer(return_X_y=True, as_frame=True) if name == "breast-cancer" else load(name)[:2]


def encoded(estimator):
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32),
    )
    return make_pipeline(encoder, estimator)


@remember
def fitted_box(name: str, box: str, fold: int) -> tuple[object, pd.DataFrame, pd.DataFrame]:
    """A box fitted to two thirds of a set, those rows, and the others."""
    X, y = data_set(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    training, held = (rows[part] for part in list(KFold(3).split(rows))[fold])
    with warnings.catch_warnings(action="ignore"):
        return encoded(BOXES[box]()).fit(X.iloc[training], np.asarray(y)[training]), X.iloc[training], X.iloc[held]
