"""Class labels or numbers, and weights, as a row order and whole units of weight."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fasttree.data.row_sets import RowSet, sum_by_class
from fasttree.kernels import native

MOST_UNITS = 2**44  # any sum of units is exact as a float64, even after refinement multiplies it by a stake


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


def _encode_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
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


def _check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
        raise ValueError(f"sample_weight is {weights[row]} in row {row}, but must be finite and not negative.")
    return weights


def _to_units(weights: NDArray[np.float64]) -> tuple[NDArray[np.int64] | None, bool]:
    """Positive weights as whole units, and whether those are repeat counts."""
    largest = weights.max()
    if largest <= MOST_UNITS and weights.sum() <= MOST_UNITS:
        units = weights.astype(np.int64)
        if np.array_equal(units, weights):
            return (units if largest > 1 else None), True
    if weights.min() == largest:
        return None, True
    return np.ceil(weights / largest * (MOST_UNITS // len(weights))).astype(np.int64).clip(1), False


def _stated_class_weights(class_weight: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    labels = classes.tolist()
    # One fold may lack a class, so a stray key is an error only if a class goes without a weight.
    strays = [key for key in class_weight if key not in labels]
    if strays and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight has {strays[0]!r}, which is not one of the classes {labels[:10]}.")
    for key, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"class_weight is {weight!r} for {key!r}, but must be finite and not negative.")
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def read_targets(y: Any, sample_weight: Any, class_weight: Any, n_rows: int) -> Targets:
    return _weigh(*_encode_labels(y, n_rows), sample_weight, class_weight)


def read_numeric_targets(y: Any, sample_weight: Any, n_rows: int) -> Targets:
    column = _as_column(y, n_rows)
    if column.dtype.kind in "cmM":
        raise ValueError(f"y must hold real numbers, not {column.dtype}.")
    try:
        numbers = pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {error}. For classes, use a classifier.") from None
    if not np.isfinite(numbers).all():
        row = np.isfinite(numbers).argmin()
        raise ValueError(f"y is {numbers[row]} in row {row}, but must not be missing (NaN) or inf. Drop such rows.")
    targets = _weigh(np.zeros(1), np.zeros(n_rows, np.intp), sample_weight, None)
    return replace(targets, numbers=np.ascontiguousarray(numbers))


def _weigh(classes: NDArray[Any], labels: NDArray[np.intp], sample_weight: Any, class_weight: Any) -> Targets:
    factors = _stated_class_weights(class_weight, classes)
    if not factors.all():
        labels[factors[labels] == 0] = -1
    if sample_weight is not None:
        sample_weight = _check_weights(sample_weight, len(labels))
        labels[sample_weight == 0] = -1
    order, bounds = native.group_by_class(labels, len(classes))
    if not len(order):
        raise ValueError("Every row's weight is zero: check sample_weight and class_weight.")
    weights, has_repeats = (None, True) if sample_weight is None else _to_units(sample_weight[order])
    rows = RowSet(order, bounds, weights, has_repeats)
    totals = rows.totals
    if isinstance(class_weight, str):
        factors = 1 / totals.clip(1)
    factors = (factors / factors[totals > 0].max()).clip(1e-100, 1)
    # Relative weights are scaled to sum to Kish's effective number of rows.
    squares = totals if weights is None or has_repeats else sum_by_class(np.square(weights, dtype=float), bounds)
    scales = factors * ((factors * totals).sum() / (factors**2 * squares).sum())
    return Targets(classes, rows, scales)
