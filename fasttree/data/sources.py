"""Arrays, sparse matrices and frames behind one interface. Numbers are read where they lie."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fasttree.kernels import native

MOST_ROWS = 2**31 - 1
FEW_CELLS = 4096
MOST_COPIED_ROWS = 8192  # a column of so many takes about as long to copy as to open


def readable(values: NDArray[Any]) -> NDArray[Any]:
    """The array itself if the kernels can read it, or else a copy."""
    if values.dtype == bool:
        return values.view(np.uint8)
    if values.dtype in native.VALUE_TYPES:
        return values if values.flags.aligned else values.copy()
    return values.astype(np.float64)


def layout_of(values: NDArray[Any]) -> list[int]:
    """The kernels' Layout of a readable array's first column."""
    return [values.ctypes.data, values.strides[0], native.VALUE_TYPES.index(values.dtype), 0, 0]


class Source:
    """A table's columns, each as a pandas Series. A matrix of numbers also gives all its layouts at once."""

    shape: tuple[int, int]
    names: tuple[Hashable, ...] | None = None
    plain_kind: str = ""  # NumPy's letter for a matrix's numbers

    def series(self, column: int) -> pd.Series:
        raise NotImplementedError

    def layouts(self) -> NDArray[np.int64]:
        return np.zeros((self.shape[1], 5), np.int64)


class _Array(Source):
    def __init__(self, array: NDArray[Any]) -> None:
        self.shape = array.shape
        self._given = self._numbers = array
        if array.dtype.kind in "biuf":
            self.plain_kind = array.dtype.kind
            self._numbers = readable(array)

    def series(self, column: int) -> pd.Series:
        values = (self._given if self.plain_kind == "b" else self._numbers)[:, column]
        return pd.Series(values, dtype=object if values.dtype.kind in "OSUT" else None, copy=False)

    def layouts(self) -> NDArray[np.int64]:
        layouts = super().layouts()
        if self.plain_kind:
            layouts[:] = layout_of(self._numbers)
            layouts[:, 0] += np.arange(self.shape[1]) * self._numbers.strides[1]
        return layouts


class _Sparse(Source):
    def __init__(self, matrix: Any) -> None:
        self.shape = matrix.shape
        self.plain_kind = matrix.dtype.kind
        self._matrix = sparse.csc_array(matrix)
        self._matrix.check_format()
        if not self._matrix.has_canonical_format:
            self._matrix = self._matrix.copy()
            self._matrix.sum_duplicates()
        # The spare element gives a matrix of zeros an address too.
        self._rows = np.append(self._matrix.indices.astype(np.int32, copy=False), np.int32(0))
        self._values = np.ascontiguousarray(readable(self._matrix.data))

    def series(self, column: int) -> pd.Series:
        return pd.Series(self._matrix[:, [column]].toarray().ravel())

    def layouts(self) -> NDArray[np.int64]:
        layouts = super().layouts()
        starts = self._matrix.indptr.astype(np.int64)
        layouts[:] = layout_of(self._values)
        layouts[:, 0] += starts[:-1] * self._values.itemsize
        layouts[:, 3] = self._rows.ctypes.data + starts[:-1] * self._rows.itemsize
        layouts[:, 4] = np.diff(starts)
        return layouts


class _Frame(Source):
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.shape = frame.shape

    def series(self, column: int) -> pd.Series:
        assert self.names is not None
        if isinstance(self._frame, pd.DataFrame):
            return self._frame[self.names[column]]
        return self._frame.get_column(self.names[column]).to_pandas()


def _has_one_plain_type(frame: Any) -> bool:
    if isinstance(frame, pd.DataFrame):
        dtype, *others = set(frame.dtypes.tolist())
        return not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf"
    dtype, *others = set(frame.schema.dtypes())
    return not others and dtype.is_float()  # integers with a null would all become floats


def _open_frame(frame: Any) -> Source:
    check_shape(*frame.shape)
    is_matrix = len(frame) <= MOST_COPIED_ROWS and _has_one_plain_type(frame)
    source = _Array(frame.to_numpy()) if is_matrix else _Frame(frame)
    source.names = names = tuple(frame.columns.tolist() if isinstance(frame, pd.DataFrame) else frame.columns)
    if len(set(names)) < len(names):
        raise ValueError(f"X has more than one column called {Counter(names).most_common(1)[0][0]!r}.")
    return source


def _is_better_dense(matrix: Any) -> bool:
    """A small or mostly stored matrix is quicker to write out than to copy by column, and about as large."""
    return bool(matrix.shape[0] * matrix.shape[1] <= max(2 * matrix.nnz, FEW_CELLS))


def _open_sparse(matrix: Any) -> Source:
    if matrix.format in ("csr", "csc"):
        # SciPy's own conversions trust the indices.
        if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[matrix.format == "csr"]:
            raise ValueError(f"X is a damaged sparse matrix: it has indices outside its shape, {matrix.shape}.")
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise ValueError("X is a damaged sparse matrix: its indptr falls.")
    return _Array(matrix.toarray()) if _is_better_dense(matrix) else _Sparse(matrix)


def as_array(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, X.data if X.dtype.kind in "biuf" else X.data.astype(object))
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        # NumPy turns the numbers in a list into text if it finds any text.
        return np.asarray(X, dtype=object) if array.dtype.kind in "SU" else array
    return X


def open_source(X: Any) -> Source:
    source: Source
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        source = _Array(X)
    elif isinstance(X, pd.DataFrame):
        source = _open_frame(X)
    elif isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        source = _open_frame(frame)
    elif isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    elif sparse.issparse(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        source = _open_sparse(X)
    else:
        from sklearn.utils import check_array  # which mining an array or a frame need not wait for

        X = check_array(as_array(X), accept_sparse=True, dtype=None, ensure_all_finite=False, input_name="X")
        source = _open_sparse(X) if sparse.issparse(X) else _Array(X)
    check_shape(*source.shape)
    return source


def check_shape(n_rows: int, n_columns: int) -> None:
    shape = n_rows, n_columns
    if n_rows == 0:
        raise ValueError(f"X has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if n_columns == 0:
        raise ValueError(f"X has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if n_rows > MOST_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, and the limit is {MOST_ROWS:,}.")
