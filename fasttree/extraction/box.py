"""A black box, asked about rows in the types of the caller's own table."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fasttree.data.sources import Source
from fasttree.data.targets import read_targets
from fasttree.extraction.sampler import Drawn


@contextmanager
def blaming(failure: str) -> Iterator[None]:
    """Say which call of the caller's own code went wrong."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{failure}: {type(error).__name__}: {error}") from error


def ask(box: Any, X: Any, n_rows: int, name: str, kind: str) -> NDArray[Any]:
    """One prediction for each row, from an estimator or a function."""
    with blaming(f"{name} failed on {n_rows:,} {kind} rows"):
        answers = np.asarray(getattr(box, "predict", box)(X))
    if answers.shape not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"{name} must give one prediction a row, but gave the shape {answers.shape} for {n_rows:,} rows."
        )
    return answers.ravel()


def ask_classes(box: Any, X: Any, n_rows: int, kind: str = "real") -> NDArray[Any]:
    answers = ask(box, X, n_rows, "The box", kind)
    try:
        read_targets(answers, None, None, n_rows)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The box's answers on {n_rows:,} {kind} rows are not classes. Read as y: {error}") from None
    return answers


def find_smooth(source: Source, values: NDArray[np.float64], is_category: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The columns of measured floats. Any other could be a code, and so gets no value that it has not held."""

    def is_smooth(column: int) -> bool:
        known = values[column][~np.isnan(values[column])]
        has_fractions = np.isfinite(known).all() and (known != np.floor(known)).any()
        is_varied = has_fractions and 2 * len(np.unique(known)) > len(known)
        return bool(is_varied and (source.plain_kind or source.series(column).dtype.kind) == "f")

    return np.array([not has_codes and is_smooth(column) for column, has_codes in enumerate(is_category)])


def assemble(real: Any, drawn: Drawn, is_smooth: NDArray[np.bool_]) -> Any:
    """New rows as a table of the same type as `real`, whose rows they borrow from."""
    if sparse.issparse(real):
        return type(real)(assemble(real.toarray(), drawn, is_smooth))
    if isinstance(real, np.ndarray):
        cells = real[drawn.donors.T, np.arange(real.shape[1])]
        if is_smooth.any():
            cells[:, is_smooth] = drawn.values[is_smooth].T
        return np.require(cells, requirements="C")
    if isinstance(real, pd.DataFrame):
        columns = {
            index: pd.Series(values if smooth else series.array.take(donors), dtype=series.dtype)
            for index, ((_, series), donors, values, smooth) in enumerate(
                zip(real.items(), drawn.donors, drawn.values, is_smooth, strict=True)
            )
        }
        return pd.DataFrame(columns, copy=False).set_axis(real.columns, axis=1)
    frame, named = nw.from_native(real, eager_only=True), {}
    backend = nw.get_native_namespace(frame)
    for name, donors, values, smooth in zip(frame.columns, drawn.donors, drawn.values, is_smooth, strict=True):
        named[name] = series = frame[name][donors]
        if smooth:
            named[name] = series.zip_with(series.is_null(), nw.new_series(name, values, series.dtype, backend=backend))
    table = nw.from_dict(named, backend=backend).to_native()
    return table.cast(real.schema) if frame.implementation.is_pyarrow() else table
