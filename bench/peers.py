"""Other libraries, each growing one tree of depth 8 on two threads. A peer takes (X, y) and gives a predictor."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

N_THREADS = 2
LIGHTGBM = {
    "objective": "binary",
    "max_depth": 8,
    "num_leaves": 256,
    "learning_rate": 1,
    "min_data_in_leaf": 1,
    "num_threads": N_THREADS,
    "force_col_wise": True,  # the faster layout on these tables, and it saves LightGBM's own trial of both
    "verbose": -1,
}


def lightgbm_tree(X, y, **settings):
    booster = lightgbm.train(LIGHTGBM | settings, lightgbm.Dataset(X, y), 1)
    return lambda rows: booster.predict(rows, raw_score=True, num_threads=N_THREADS) > 0


def xgboost_tree(X, y):
    matrix = xgboost.QuantileDMatrix(X, y, nthread=N_THREADS, enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic", "max_depth": 8, "eta": 1, "nthread": N_THREADS}, matrix, 1)
    return lambda rows: booster.inplace_predict(rows, predict_type="margin") > 0


def histogram_tree(X, y, booster=HistGradientBoostingClassifier):
    settings = {"max_depth": 8, "max_leaf_nodes": 256, "min_samples_leaf": 1, "early_stopping": False}
    return booster(max_iter=1, learning_rate=1, **settings).fit(X, y).predict


def cart(X, y):
    return DecisionTreeClassifier(max_depth=8, random_state=0).fit(X, y).predict


def ydf_tree(X, y):
    import ydf

    def by_name(rows):
        return {f"x{column}": values for column, values in enumerate(np.ascontiguousarray(rows.T))}

    # YDF counts the root as depth 1.
    learner = ydf.CartLearner("y", max_depth=9, min_examples=1, validation_ratio=0.0, num_threads=N_THREADS)
    model = learner.train(by_name(X) | {"y": y}, verbose=0)
    return lambda rows: model.predict(pd.DataFrame(by_name(rows))) > 0.5


BOOSTERS = {
    "LightGBM": lightgbm_tree,
    "LightGBM, 20,000-row bins": lambda X, y: lightgbm_tree(X, y, bin_construct_sample_cnt=20_000),
    "XGBoost": xgboost_tree,
    "scikit-learn's booster": histogram_tree,
}


def lightgbm_regression(X, y):
    settings = LIGHTGBM | {"objective": "l2", "bin_construct_sample_cnt": 20_000}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), 1).predict


def xgboost_regression(X, y):
    matrix = xgboost.QuantileDMatrix(X, y, nthread=N_THREADS)
    return xgboost.train({"max_depth": 8, "eta": 1, "nthread": N_THREADS}, matrix, 1).inplace_predict


REGRESSION_BOOSTERS = {
    "LightGBM, 20,000-row bins": lightgbm_regression,
    "XGBoost": xgboost_regression,
    "scikit-learn's booster": lambda X, y: histogram_tree(X, y, HistGradientBoostingRegressor),
}
