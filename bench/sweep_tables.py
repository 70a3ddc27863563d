"""The sweep's tables, which no constant was tuned on, in each shape and through each interface."""

from functools import lru_cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse


@lru_cache(1)
def usual(n_rows, n_columns=20):
    """Skewed, whole and uniform float32 columns, and a number that depends on the first eight."""
    rng = np.random.default_rng(11)
    X = rng.random((n_rows, n_columns), dtype=np.float32)
    X[:, 1::3] = -np.log1p(-X[:, 1::3])
    X[:, 2::3] = np.floor(X[:, 2::3] ** 2 * 40)
    x = X.T
    votes = (x[0] > 0.4) * 1 + (x[1] > 1) + (x[2] < 9) + (x[3] < 0.7)
    return X, 1.5 * (votes >= 3) + np.sqrt(x[4]) - x[5] / 30 + x[6] * x[7] + rng.normal(0, 0.4, n_rows)


def _two_classes(numbers):
    return (numbers > np.median(numbers)).astype(np.int64)


def _ranks(numbers, n_classes):
    return numbers.argsort().argsort() * n_classes // len(numbers)


def _with_categories(X, y):
    codes = np.random.default_rng(0).integers(0, 20_000, len(y))
    return named(X).assign(shop=pd.Categorical(codes)), y + np.sin(codes)


@lru_cache(1)
def shaped(shape, n_rows):
    """Inputs, numbers and classes."""
    X, y = usual(n_rows // 100, 20_000) if shape == "20,000 columns" else usual(n_rows)
    rng = np.random.default_rng(1)
    if shape == "float64 by column":
        X = np.asfortranarray(X, np.float64)
    elif shape == "half missing":
        X = np.where(rng.random(X.shape, np.float32) < 0.5, np.nan, X)
    elif shape == "20,000 categories":
        X, y = _with_categories(X, y)
    elif shape == "sorted rows":
        X, y = X[y.argsort()], np.sort(y)
    elif shape == "heavy ties":
        X = np.where(rng.random(X.shape, np.float32) < 0.9, np.float32(1), np.rint(2 * X))
    elif shape == "mostly zeros":
        X = sparse.random_array((n_rows // 2, 2000), density=0.005, format="csr", dtype=np.float32, rng=rng)
        y = X[:, :100].sum(axis=1) + rng.normal(0, 0.1, X.shape[0])
    if shape == "1 in 1,000":
        return X, y, (y > np.quantile(y, 0.999)).astype(np.int64)
    return X, y, _ranks(y, 100) if shape == "100 classes" else _two_classes(y)


SHAPES = ["float64 by column", "half missing", "1 in 1,000", "100 classes", "20,000 columns", "20,000 categories"]
SHAPES += ["sorted rows", "heavy ties", "mostly zeros"]


def _above(X, share):
    return np.quantile(X[:1000], share, axis=0) < X


# From inputs, numbers and classes to the X and y that a feature takes. The last three need a plain array.
FORMS = {
    "classes": lambda X, _, y: (X, y),
    "numbers": lambda X, y, _: (X, y),
    "levels": lambda X, _, y: (_above(X, 1 / 3).astype(np.uint8) + _above(X, 2 / 3), y),
    "conjunction": lambda X, *_: (_above(X, 0.5).astype(np.uint8), _above(X[:, :3], 0.5).all(axis=1).astype(np.int64)),
    "baskets": lambda X, *_: (_above(X, 0.7), None),
}


def named(X):
    return pd.DataFrame(X, columns=[f"x{column}" for column in range(X.shape[1])])


INTERFACES = {
    "NumPy": lambda X: X,
    "sparse": sparse.csr_matrix,
    "pandas": named,
    "polars": lambda X: pl.from_pandas(named(X)),
    "Arrow": lambda X: pa.table(named(X)),
}
# How a peer gets a table.
CONVERSIONS = {
    "categories": lambda X: X,
    "numbers": lambda X: X.assign(shop=X["shop"].cat.codes) if isinstance(X, pd.DataFrame) else X,
    "frame": named,
    "lists": lambda X: [row.nonzero()[0].tolist() for row in X],
}
