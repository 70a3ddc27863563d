"""Sample weights and class weights, as whole units and what each is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

MOST_UNITS = 2**44  # any sum of units is exact as a float64, even after refinement multiplies it by a stake


def check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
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


@dataclass(frozen=True)
class WeightRange:
    """What decides how a table's positive weights become units."""

    n_rows: int
    smallest: float
    largest: float
    whole_total: float  # infinite unless all are whole

    @classmethod
    def of(cls, weights: NDArray[np.float64] | None, n_rows: int) -> Self:
        if weights is None or not n_rows:
            return cls(n_rows, 1, 1, n_rows)
        largest = weights.max()
        is_whole = largest <= MOST_UNITS and np.array_equal(weights.astype(np.int64), weights)
        return cls(n_rows, weights.min(), largest, weights.sum() if is_whole else np.inf)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [part for part in parts if part.n_rows]
        if not parts:
            raise ValueError("Every row's weight is zero: check sample_weight and class_weight.")
        n_rows, smallest, largest, totals = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(sum(n_rows), min(smallest), max(largest), sum(totals))

    @property
    def has_repeats(self) -> bool:
        return bool(self.whole_total <= MOST_UNITS or self.smallest == self.largest)

    @property
    def n_copies(self) -> int:
        return int(self.whole_total) if self.whole_total <= MOST_UNITS else self.n_rows

    def to_units(self, weights: NDArray[np.float64] | None) -> NDArray[np.int64] | None:
        """None if each row is one unit."""
        if weights is None or (self.has_repeats and self.n_copies == self.n_rows):
            return None
        if self.has_repeats:
            return weights.astype(np.int64)
        return np.ceil(weights / self.largest * (MOST_UNITS // self.n_rows)).astype(np.int64).clip(1)


def stated_factors(class_weight: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    for key, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"class_weight is {weight!r} for {key!r}, but must be finite and not negative.")
    return np.array([class_weight.get(label, 1) for label in classes.tolist()], np.float64)


def find_class_scales(
    class_weight: Any, classes: NDArray[Any], totals: NDArray[np.int64], squares: NDArray[Any]
) -> NDArray[np.float64]:
    """What a unit of each class weighs. Relative weights are scaled to sum to Kish's effective number of rows."""
    factors = 1 / totals.clip(1) if isinstance(class_weight, str) else stated_factors(class_weight, classes)
    if isinstance(class_weight, Mapping):
        # One fold may lack a class, so a stray key is an error only if a class goes without a weight.
        labels = classes.tolist()
        strays = [key for key in class_weight if key not in labels]
        if strays and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight has {strays[0]!r}, which is not one of the classes {labels[:10]}.")
    factors = (factors / factors[totals > 0].max()).clip(1e-100, 1)
    return factors * ((factors * totals).sum() / (factors**2 * squares.astype(np.float64)).sum())
