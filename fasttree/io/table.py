"""`read_table`: the reader for a file's format, and its columns as the caller wants them."""

import warnings
from collections.abc import Callable, Collection, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fasttree.data.schema import Kind
from fasttree.io.arff import read_arff
from fasttree.io.c45 import find_header, find_partner, read_c45
from fasttree.io.cells import Expected, expected_values
from fasttree.io.contents import CellError, Contents, file_error, is_gzipped, quoted
from fasttree.io.delimited import read_delimited
from fasttree.io.labels import tidy
from fasttree.io.parquet import read_parquet

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".test", "")
_PARQUET = (".parquet", ".pq")
_DTYPE_LETTERS = {Kind.NUMBER: "iufb", Kind.BOOLEAN: "b", Kind.DURATION: "m", Kind.DATE: "M", Kind.ZONED_DATE: "M"}


def name_key(name: str) -> str:
    return tidy(name).casefold()


def _format_suffix(path: Path) -> str:
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def is_table_name(path: Path) -> bool:
    return _format_suffix(path) in {*_DELIMITED, *_PARQUET, ".arff", ".names"} - {"", ".txt", ".dat"}


def is_plain_parquet(path: Path) -> bool:
    """Whether it can be read in pieces."""
    return path.is_dir() or path.suffix.lower() in _PARQUET


def open_table(path: Path, is_raw: Callable[[str], bool], keeps_empty_rows: bool = False) -> Contents:
    """Read a file by its suffix. Nothing is guessed about a column whose name `is_raw` accepts."""
    suffix = _format_suffix(path)
    if suffix in _PARQUET or path.is_dir():
        return read_parquet(path, is_raw)
    if suffix == ".arff":
        return read_arff(path)
    if suffix == ".names":
        path.stat()
        if (rows := find_partner(path, ".data")) is None:
            raise file_error(path, "there is no .data file of the same name beside it.")
        return open_table(rows, is_raw, keeps_empty_rows)
    if suffix in (".data", ".test") and (header := find_header(path)) is not None:
        return read_c45(header, path)
    if suffix in _DELIMITED:
        return read_delimited(path, is_raw, suffix, keeps_empty_rows)
    raise file_error(path, f"{suffix} files cannot be read. The formats are .csv, .tsv, .parquet, .arff and .data.")


def find_columns(contents: Contents, wanted: Iterable[str]) -> list[str]:
    """The file's names for these columns: the same, or else the one name that differs only in case or spaces.

    A level of the frame's index, as pandas saves one in Parquet, becomes a column if it is asked for.
    """
    wanted, frame = list(wanted), contents.frame
    for level in [name for name in frame.index.names if name in wanted and name not in frame]:
        frame.insert(0, level, frame.index.get_level_values(level))
    names = list(frame.columns)
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(name_key(name), []).append(name)
    taken, found = set(wanted), []
    for name in wanted:
        candidates = alike.get(name_key(name), [])
        candidates = [name] if name in candidates else [other for other in candidates if other not in taken]
        if len(candidates) != 1:
            shown = ", ".join(map(quoted, names[:12])) + f" and {len(names) - 12:,} more" * (len(names) > 12)
            raise file_error(contents.path, f"there is no column {quoted(name)}. The columns are {shown}.")
        found += candidates
    return found


def as_text(series: pd.Series) -> Any:
    """A column's values as Arrow text, with 3 for 3.0."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.array.codes
        return as_text(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if series.dtype.kind == "f":
        series = series.astype(np.float32) if series.dtype == np.float16 else series
        known = series.dropna()
        if ((known.abs() < 2**53) & (known == known.round())).all():
            series = series.astype("Int64")
    elif series.dtype.kind not in "iub" and pd.api.types.infer_dtype(series) != "string":
        series = series.astype(object).map(str, na_action="ignore").astype(object).where(series.notna(), None)
    return pa.array(series, from_pandas=True).cast(pa.large_string())


def read_column(contents: Contents, name: str, expected: Expected) -> Any:
    """A column as the expected kind, whatever the file's format made of it."""
    series = contents.frame[name]
    has_zone = isinstance(series.dtype, pd.DatetimeTZDtype)
    if series.dtype.kind in _DTYPE_LETTERS.get(expected.kind, "") and has_zone == (expected.kind is Kind.ZONED_DATE):
        return series.array
    if expected == Expected(Kind.CATEGORY) and isinstance(series.dtype, pd.CategoricalDtype):
        return series.array
    try:
        return expected_values(as_text(series), expected, contents.decimals, partial(contents.note, name))
    except CellError as fault:
        raise contents.error(fault, name) from None


def choose_columns(contents: Contents, categorical: Iterable[str], ignore: Iterable[str]) -> None:
    """Turn some of the frame's columns into categories, and delete others."""
    for name in find_columns(contents, categorical):
        contents.frame[name] = read_column(contents, name, Expected(Kind.CATEGORY))
    for name in set(find_columns(contents, ignore)):
        del contents.frame[name]


@overload
def read_table(
    path: str | PathLike[str],
    *,
    return_weights: Literal[False] = False,
    categorical: Collection[str] = (),
    ignore: Collection[str] = (),
) -> pd.DataFrame: ...
@overload
def read_table(
    path: str | PathLike[str],
    *,
    return_weights: Literal[True],
    categorical: Collection[str] = (),
    ignore: Collection[str] = (),
) -> tuple[pd.DataFrame, NDArray[np.float64]]: ...
def read_table(
    path: str | PathLike[str],
    *,
    return_weights: bool = False,
    categorical: Collection[str] = (),
    ignore: Collection[str] = (),
) -> pd.DataFrame | tuple[pd.DataFrame, NDArray[np.float64]]:
    """Read a CSV, TSV, Parquet, ARFF or C4.5 file, gzipped or not, as a pandas frame.

    Parameters
    ----------
    path : str or path
        The suffix gives the format. Text must be UTF-8. A folder is read as Parquet files.
    return_weights : bool, default=False
        Return the rows' weights too, which are all 1 if the file has none. A weighted ARFF file needs this.
    categorical : collection of str, default=()
        Columns to read as categories of text, whatever their values look like.
    ignore : collection of str, default=()
        Columns to leave out.

    Raises
    ------
    ValueError
        For a fault in the file, with its line and column.
    """
    categorical, ignore = ([names] if isinstance(names, str) else list(names) for names in (categorical, ignore))
    raw = set(map(name_key, [*categorical, *ignore]))
    contents = open_table(Path(path).expanduser(), lambda name: name_key(name) in raw)
    choose_columns(contents, categorical, ignore)
    for note in contents.notes:
        warnings.warn(note, stacklevel=2)
    if return_weights:
        return contents.frame, np.ones(len(contents.frame)) if contents.weights is None else contents.weights
    if contents.weights is not None:
        raise file_error(contents.path, "the rows have weights. Pass return_weights=True to get them with the frame.")
    return contents.frame
