"""Tables in uneven partitions, and the check that a model is the local one."""

import tempfile
from itertools import pairwise
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fasttree import save


def mixed_table(n_rows, seed=0):
    """A frame of every kind of column, and a number that depends on them. Late rows have a category of their own."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4, n_rows))
    frame = pd.DataFrame(
        {
            "a": x[0].astype(np.float32),
            "b": np.where(rng.random(n_rows) < 0.2, np.nan, x[1] * 1e-9),
            "count": rng.poisson(3, n_rows),
            "town": np.where(np.arange(n_rows) > 0.9 * n_rows, "late", rng.choice(list("pqrst"), n_rows)),
            "code": pd.Categorical(rng.zipf(1.6, n_rows)),
            "flag": x[2] > 0,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(x[3] * 1e7), "s"),
            "score": pd.array(np.where(np.arange(n_rows) < 500, None, rng.integers(0, 1000, n_rows)), "Int64"),
        }
    )
    votes = (x[0] > 0.3) * 1 + (x[1] > 0) + frame["town"].isin(["p", "late"]) + frame["flag"] + (frame["count"] > 3)
    return frame, (2.0 * (votes >= 3) + x[3] + (frame["code"] == 2) + rng.normal(0, 0.5, n_rows)).rename("y")


def classes_of(numbers):
    """Three classes, of which the first rows lack one."""
    labels = pd.Series(np.array(["low", "mid", "high"])[np.digitize(numbers, [0, 2])], name="y")
    return labels.mask((labels == "mid") & (labels.index < 3000), "low")


def in_parts(table, shares):
    bounds = [0, *(int(share * len(table)) for share in shares), len(table)]
    parts = [dask.delayed(table.iloc[start:stop]) for start, stop in pairwise(bounds)]
    return dd.from_delayed(parts, meta=table.iloc[:0], verify_meta=False)


def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder) / "model.json")
        return (Path(folder) / "model.json").read_text()


def assert_is_local_model(model, X, y, sample_weight=None):
    """To the last bit of everything that is saved."""
    local = type(model.to_local())(**model.get_params()).fit(X, y, sample_weight)
    assert local.n_conditions_ > 1
    assert saved(model.to_local()) == saved(local)
