"""Fits and predictions from several threads at once."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.cli.learners import LEARNERS, Task

N_THREADS = 4


@pytest.fixture(autouse=True)
def quick_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def table(seed, n_rows):
    """Categories and flags, which every learner takes, with a class that is a plain conjunction."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.choice(["u", "v", "w"], n_rows) for name in "abcd"})
    X["flag"] = rng.random(n_rows) < 0.6
    y = (X[X.columns[seed % 4]] == "u") & X["flag"]
    return X, y, y + (X["d"] == "w") + rng.normal(0, 0.2, n_rows)


def at_once(job):
    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(job, range(N_THREADS)))


@pytest.mark.parametrize(("task", "name"), [item for tasks in LEARNERS.values() for item in tasks.items()])
def test_concurrent_fits_and_predictions(task, name):
    def fit(seed):
        X, classes, numbers = table(seed, 6000)
        return getattr(fasttree, name)().fit(X, classes if task is Task.CLASSIFICATION else numbers)

    models = at_once(fit)
    assert [fasttree.export_text(model) for model in models] == [fasttree.export_text(fit(i)) for i in range(N_THREADS)]
    tables = [table(seed, 40_000)[0] for seed in range(N_THREADS)]
    for X, predictions in zip(tables, at_once(lambda seed: models[0].predict(tables[seed])), strict=True):
        np.testing.assert_array_equal(predictions, models[0].predict(X))


def test_concurrent_mining():
    def mine(seed):
        X, y, _ = table(seed, 20_000)
        return list(fasttree.frequent_itemsets(X, 0.01)), fasttree.find_treatments(X, y, [False, True]).to_text()

    assert at_once(mine) == [mine(seed) for seed in range(N_THREADS)]
