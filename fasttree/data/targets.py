"""Class labels or numbers, and weights, as a row order and whole units of weight."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fasttree.data.row_sets import RowSet
from fasttree.data.weights import WeightRange, check_weights, find_class_scales, stated_factors
from fasttree.kernels import native

MANY_CLASSES = 100  # up to here a fit is cheap, however few rows each has


@dataclass(frozen=True)
class Targets:
    classes: NDArray[Any]
    rows: RowSet  # those that have any weight
    class_scales: NDArray[np.float64]  # what a unit of each class weighs, in effective rows
    numbers: NDArray[np.float64] | None = None  # a numeric target, by row of the table. It has one class


def _as_column(y: Any, n_rows: int) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U" and not all(isinstance(v, str) for v in y):
        y = np.asarray(y, dtype=object)  # or NumPy would turn a NaN among text into the class "nan"
    is_series = isinstance(y, pd.Series)
    if not is_series and not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(y):,}: inconsistent numbers of samples.")
    return y


def encode_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    positions, found = pd.factorize(_as_column(y, n_rows))
    if positions.min() < 0:
        raise ValueError(f"y has a missing label (NaN or None) in row {positions.argmin()}. Drop such rows.")
    classes = np.asarray(found)
    if classes.dtype == object:
        kinds = {isinstance(label, str) for label in classes}
        if len(kinds) > 1 or not all(isinstance(label, str | Real | np.bool_) for label in classes):
            raise ValueError(f"Unknown label type: y must be all text or all whole numbers, but has {found[:5]}.")
        classes = classes if kinds == {True} else np.array(classes.tolist())
    if classes.dtype.kind in "fc":
        is_whole = np.isfinite(classes) & (classes == np.floor(classes.real))
        if not is_whole.all():
            raise ValueError(f"Unknown label type: y is continuous, with {classes[~is_whole][0]}, and not classes.")
    ranks = np.argsort(classes)
    return classes[ranks], np.argsort(ranks).take(positions)


def read_numbers(y: Any, n_rows: int) -> NDArray[np.float64]:
    column = _as_column(y, n_rows)
    if column.dtype.kind in "cmM":
        raise ValueError(f"y must hold real numbers, not {column.dtype}.")
    try:
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        numbers = (
            np.asarray(column, np.float64) if is_plain else pd.Series(column).to_numpy(np.float64, na_value=np.nan)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {error}. For classes, use a classifier.") from None
    if not np.isfinite(numbers).all():
        row = np.isfinite(numbers).argmin()
        raise ValueError(f"y is {numbers[row]} in row {row}, but must not be missing (NaN) or inf. Drop such rows.")
    return np.ascontiguousarray(numbers)


def group_rows(
    classes: NDArray[Any], labels: NDArray[np.intp], sample_weight: Any, class_weight: Any
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.float64] | None]:
    """The order and bounds of a RowSet, and its rows' weights as given. Takes over `labels`."""
    factors = stated_factors(class_weight, classes)
    if not factors.all():
        labels[factors[labels] == 0] = -1
    if sample_weight is not None:
        sample_weight = check_weights(sample_weight, len(labels))
        labels[sample_weight == 0] = -1
    order, bounds = native.group_by_class(labels, len(classes))
    return order, bounds, None if sample_weight is None else sample_weight[order]


def refuse_identifier(copies_by_class: NDArray[np.int64]) -> None:
    """Such a target leaves nothing to learn, and a model's memory would grow with the square of the rows."""
    n_classes, n_rows = np.count_nonzero(copies_by_class), int(copies_by_class.sum())
    if n_classes > max(MANY_CLASSES, n_rows / 2):
        raise ValueError(
            f"y has {n_classes:,} classes in {n_rows:,} rows, like an identifier. A classifier needs two rows a class "
            "on average: choose another target, merge rare classes, or for numbers use a regressor."
        )


def _weigh(classes: NDArray[Any], labels: NDArray[np.intp], sample_weight: Any, class_weight: Any) -> Targets:
    order, bounds, weights = group_rows(classes, labels, sample_weight, class_weight)
    weight_range = WeightRange.join([WeightRange.of(weights, len(order))])
    rows = RowSet(order, bounds, weight_range.to_units(weights), weight_range.has_repeats)
    refuse_identifier(rows.copies_by_class)
    return Targets(classes, rows, find_class_scales(class_weight, classes, rows.totals, rows.squared_units))


def read_targets(y: Any, sample_weight: Any, class_weight: Any, n_rows: int) -> Targets:
    return _weigh(*encode_labels(y, n_rows), sample_weight, class_weight)


def read_numeric_targets(y: Any, sample_weight: Any, n_rows: int) -> Targets:
    numbers = read_numbers(y, n_rows)
    if sample_weight is None:
        rows = RowSet(np.arange(n_rows, dtype=np.int32), np.array([0, n_rows], np.int64), None, True)
        return Targets(np.zeros(1), rows, np.ones(1), numbers)
    return replace(_weigh(np.zeros(1), np.zeros(n_rows, np.intp), sample_weight, None), numbers=numbers)
