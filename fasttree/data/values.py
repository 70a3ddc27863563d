"""One column's values as numbers or category codes."""

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.schema import Categories, Kind, plain_label
from fasttree.data.sources import readable

MOST_CATEGORIES = 65_534
# In a column with many categories, the rare ones get no code: a set of them could name any rows at all.
MANY_CATEGORIES = 32
LEAST_ROWS_A_CATEGORY = 2
SMALL_NUMBERS = 256  # these are their own positions, with no hashing

_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], Kind.NUMBER),
    **dict.fromkeys(["string", "bytes", "categorical"], Kind.CATEGORY),
    **dict.fromkeys(["datetime64", "datetime", "date"], Kind.DATE),
    **dict.fromkeys(["timedelta64", "timedelta"], Kind.DURATION),
    "boolean": Kind.BOOLEAN,
}


def without_categories(series: pd.Series) -> pd.Series:
    """A categorical column as its labels."""
    return series.astype(object) if is_categorical(series) else series


def is_categorical(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.ArrowDtype):
        return hasattr(series.dtype.pyarrow_dtype, "index_type")
    return isinstance(series.dtype, pd.CategoricalDtype)


def find_kind(series: pd.Series, name: str) -> Kind:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return Kind.NUMBER
    if is_categorical(series):
        return Kind.CATEGORY
    known = series.dropna() if series.dtype == object else series
    found = pd.api.types.infer_dtype(known)
    if found.startswith("mixed") and all(isinstance(value, Real) for value in known):
        return Kind.NUMBER
    if found not in _KINDS:
        examples = ", ".join(map(repr, {type(value): value for value in reversed(known.tolist())}.values()))
        if all(isinstance(value, Hashable) for value in known) and found != "complex":
            raise ValueError(
                f"Column {name!r} holds values that are not all numbers, all text or all dates, such as {examples}. "
                "Convert it, or name it in categorical_features."
            )
        raise TypeError(f"Column {name!r} holds {examples}, but an argument must be a string, a real number or a date.")
    if _KINDS[found] is Kind.DATE and getattr(next(iter(series.dropna()[:1]), None), "tzinfo", None) is not None:
        return Kind.ZONED_DATE
    return _KINDS[found]


def to_numbers(series: pd.Series, kind: Kind) -> NDArray[Any]:
    if kind in (Kind.NUMBER, Kind.BOOLEAN):
        if isinstance(series.dtype, np.dtype) and series.dtype != object:
            return readable(series.to_numpy())
        return series.to_numpy(np.float64, na_value=np.nan)
    times = pd.TimedeltaIndex(series) if kind is Kind.DURATION else pd.DatetimeIndex(pd.to_datetime(series, utc=True))
    # Rounding up keeps `time <= threshold` true of just the same times, for any whole microsecond.
    ticks = -(-times.asi8 // 1000) if times.unit == "ns" else times.as_unit("us").asi8
    return np.where(times.isna(), np.nan, ticks)


def factorize(series: pd.Series, name: str) -> tuple[NDArray[np.integer], pd.Index]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.array.codes, series.dtype.categories
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iu":
        numbers = np.ascontiguousarray(series.to_numpy())
        if numbers.min() >= 0 and (largest := int(numbers.max())) < min(len(numbers), SMALL_NUMBERS):
            return numbers.astype(np.intp), pd.RangeIndex(largest + 1)
    try:
        return pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"Column {name!r} holds values that cannot be categories: {error}") from None


def _recode(positions: NDArray[np.integer], codes: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """A missing value's position is -1, which takes the code 0 added at the end."""
    return np.append(codes, np.uint16(0)).take(positions)


def _label_order(label: Any) -> tuple[str, Any]:
    if isinstance(label, Real):
        return "", label
    if isinstance(label, pd.Interval):
        return "interval", (_label_order(label.left), _label_order(label.right))
    return type(label).__name__, label if isinstance(label, str) else str(label)


def declared_levels(series: pd.Series) -> pd.Categorical | None:
    """A categorical column with its levels in their declared order, or None for any other column."""
    if not is_categorical(series):
        return None
    return series.array.__arrow_array__().to_pandas().array if isinstance(series.dtype, pd.ArrowDtype) else series.array


def learn_categories(
    series: pd.Series, name: str, copies: NDArray[np.number] | None, keeps_levels: bool = False
) -> tuple[Categories, NDArray[np.uint16]]:
    """Give codes to the labels in order of label, counting each row `copies` times. See `learn_table`."""
    declared = declared_levels(series) if keeps_levels else None
    if declared is not None and len(declared.categories) <= MOST_CATEGORIES:
        levels = tuple(map(plain_label, declared.categories.tolist()))
        return Categories(levels), np.add(declared.codes, 1, dtype=np.uint16, casting="unsafe")
    positions, found = factorize(series, name)
    counts = np.bincount(np.add(positions, 1, dtype=np.intp), copies, len(found) + 1)[1:]
    n_seen = np.count_nonzero(counts)
    kept = np.flatnonzero(counts >= (LEAST_ROWS_A_CATEGORY if n_seen > MANY_CATEGORIES and not keeps_levels else 1))
    labels = dict(zip(kept.tolist(), map(plain_label, found[kept].tolist()), strict=True))
    in_order = np.array(sorted(labels, key=lambda position: _label_order(labels[position])), np.intp)
    in_order = in_order[np.sort(np.argsort(-counts[in_order], kind="stable")[:MOST_CATEGORIES])]
    codes = np.zeros(len(found), np.uint16)
    codes[in_order] = np.arange(1, len(in_order) + 1)
    categories = Categories(tuple(labels[position] for position in in_order.tolist()), bool(len(in_order) < n_seen))
    return categories, _recode(positions, codes)


def to_codes(series: pd.Series, name: str, categories: Categories) -> NDArray[np.uint16]:
    positions, found = factorize(series, name)
    labels = found.tolist()
    code_of = {label: code for code, label in enumerate(categories.labels, 1)}
    codes = np.array([code_of.get(label, 0) for label in labels], np.uint16)
    # The text "1" is not the number 1, and every row would silently count as missing.
    if (
        labels
        and categories.labels
        and not codes.any()
        and isinstance(labels[0], str) != isinstance(categories.labels[0], str)
    ):
        raise ValueError(
            f"Column {name!r} had categories such as {categories.labels[0]!r} in training, "
            f"but now holds {labels[max(positions[0], 0)]!r}."
        )
    return _recode(positions, codes)
