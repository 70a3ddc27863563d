"""Fitting an estimator to some rows, and scoring it on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor

from fasttree.curves.observations import Observations
from fasttree.curves.strata import Rows, Strata
from fasttree.data.picking import indexable, pick_rows
from fasttree.data.schema import plain_label
from fasttree.data.targets import read_numeric_targets, read_targets
from fasttree.extraction.box import ask, blaming

LEAST_ROWS = 50
LEAST_SIZE = 10


@dataclass(frozen=True)
class Score:
    """The error rate or RMSE on some rows, and the standard deviation of one row's part in it."""

    error: float
    spread: float

    @classmethod
    def of(cls, actual: NDArray[Any], predicted: NDArray[Any], is_numeric: bool) -> Self:
        if not is_numeric:
            is_wrong = predicted != actual
            return cls(float(is_wrong.mean()), float(is_wrong.std()))
        misses = predicted.astype(np.float64) - actual
        if not np.isfinite(misses).all():
            raise ValueError("The estimator predicted NaN or an infinity, so its error cannot be measured.")
        scale = np.abs(misses).max() or 1.0  # squares of the misses themselves could overflow or vanish
        squares = np.square(misses / scale)
        root = np.sqrt(squares.mean())
        return cls(float(scale * root), float(scale * squares.std() / (2 * root or 1)))

    @classmethod
    def pooled(cls, scores: Sequence[Self], is_numeric: bool) -> Self:
        errors = np.array([score.error for score in scores])
        error = np.hypot.reduce(errors) / np.sqrt(len(errors)) if is_numeric else errors.mean()
        return cls(float(error), float(np.mean([score.spread for score in scores])))


@dataclass(frozen=True)
class Problem:
    estimator: Any
    X: Any
    y: Any
    observations: Observations
    is_numeric: bool

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any) -> Self:
        has_tags = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (has_tags and (is_classifier(estimator) or is_regressor(estimator))):
            raise TypeError(f"estimator must be a scikit-learn classifier or regressor, not {estimator!r}.")
        X, is_numeric = indexable(X), is_regressor(estimator)
        n_rows = X.shape[0] if X.shape else 0
        if n_rows < LEAST_ROWS:
            raise ValueError(f"X has too few rows for a curve: {n_rows}, where at least {LEAST_ROWS} are needed.")
        targets = read_numeric_targets(y, None, n_rows) if is_numeric else read_targets(y, None, None, n_rows)
        observations = Observations.find(X, targets)
        if (counts := observations.distinct.counts).min() < 2:
            raise ValueError(
                f"The class {plain_label(targets.classes[counts.argmin()])!r} is too rare: it has one row, not "
                "counting copies, but each training sample needs every class while other rows are held out. "
                "Drop it or merge it."
            )
        if not is_numeric and not hasattr(y, "iloc"):
            y = np.asarray(y).ravel()
        return cls(estimator, X, targets.numbers if is_numeric else y, observations, is_numeric)

    @property
    def strata(self) -> Strata:
        return self.observations.strata

    @property
    def n_classes(self) -> int:
        return len(self.strata.counts)

    @property
    def least_size(self) -> int:
        """Of a sample that the caller did not ask for."""
        return max(LEAST_SIZE, 2 * self.n_classes)

    def check_size(self, size: int, n_available: int) -> None:
        if size < self.n_classes:
            raise ValueError(f"A sample of {size:,} rows is too small to hold each of the {self.n_classes:,} classes.")
        if size > n_available:
            raise ValueError(f"A sample cannot have {size:,} rows: only {n_available:,} are not held out for testing.")

    def take(self, rows: Rows) -> tuple[Any, NDArray[Any]]:
        return pick_rows(self.X, rows), np.asarray(pick_rows(self.y, rows)).ravel()

    def fit(self, rows: Rows) -> Any:
        model, (X, y) = clone(self.estimator), self.take(rows)
        with blaming(f"The estimator failed to fit a sample of {len(rows):,} rows"):
            model.fit(X, y)
        return model

    def score(self, model: Any, X: Any, y: NDArray[Any]) -> Score:
        return Score.of(y, ask(model, X, len(y), "The estimator", "held-out"), self.is_numeric)
