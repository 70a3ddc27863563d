"""Checks of estimators' parameters."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_whole(name: str, value: Any, least: int, most: float = np.inf) -> int:
    if not (_is_whole(value) and least <= value <= most):
        limits = f"at least {least}" if most == np.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number, {limits}, not {value!r}.")
    return min(int(value), 2**40)


def check_limit(name: str, value: Any, least: int, most: float = np.inf) -> int | None:
    return None if value is None else check_whole(name, value, least, most)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_share(name: str, value: Any) -> float:
    """None counts as 0."""
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must be None or a share from 0 to 1, not {value!r}.")
    return float(value or 0)


def check_amount(name: str, value: Any, may_be_zero: bool) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < np.inf and (value or may_be_zero)):
        raise ValueError(f"{name} must be a finite number, {'at least' if may_be_zero else 'over'} 0, not {value!r}.")
    return float(value)


def check_n_jobs(value: Any) -> int | None:
    if value is not None and not (_is_whole(value) and value != 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {value!r}.")
    return None if value is None else int(value)


def check_verbose(value: Any) -> int:
    return 1 if value is True else check_whole("verbose", value or 0, 0)


def check_least_rows(value: Any, n_rows: int) -> int:
    """min_samples_leaf, as a number of rows."""
    if _is_whole(value) and value >= 1:
        return int(value)
    if isinstance(value, Real) and 0 < float(value) < 1:
        return int(np.ceil(float(value) * n_rows))
    raise ValueError(f"min_samples_leaf must be a whole number from 1, or a share between 0 and 1, not {value!r}.")


def check_seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        from sklearn.utils import check_random_state  # mining uses these checks, and need not wait for scikit-learn

        return int(check_random_state(random_state).randint(2**31 - 1))
    return check_whole("random_state", random_state, 0, 2**32 - 1)
