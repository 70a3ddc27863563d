"""Some rows of a table, in the table's own type, for an estimator that is not ours."""

from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse


def indexable(X: Any) -> Any:
    """The table in a form that `pick_rows` takes, which is its own wherever that will do."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, np.ndarray | pd.DataFrame | pd.Series):
        return X
    frame = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    if isinstance(frame, nw.DataFrame | nw.Series):
        return X
    array = np.asarray(X)
    return np.asarray(X, dtype=object) if array.dtype.kind in "SU" else array  # or numbers among text become text


def pick_rows(X: Any, rows: NDArray[np.integer]) -> Any:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.take(rows)
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[rows]
    return nw.from_native(X, eager_only=True, allow_series=True)[rows].to_native()
