"""Checked reading of parsed JSON. Whatever is wrong raises ValueError."""

import math
import reprlib
import sys
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

MOST_BYTES = 2**30  # of a file, and of any array that it unfolds into

_T = TypeVar("_T")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no such numbers
_JSON_TYPES: dict[str, set[type]] = {"b": {bool}, "i": {int}, "f": {int, float}}
_TYPE_NAMES = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "true or false"}


def require(is_true: object, problem: str) -> None:
    if not is_true:
        raise ValueError(problem)


def read_typed(value: Any, name: str, expected: type[_T]) -> _T:
    if type(value) is not expected:
        raise ValueError(f"{name} must be {_TYPE_NAMES[expected]}, not {reprlib.repr(value)}")
    return value


def read_whole(value: Any, name: str, least: int, most: int) -> int:
    require(least <= read_typed(value, name, int) <= most, f"{name} must be from {least} to {most:,}")
    return value


def read_fields(value: Any, name: str, fields: Collection[str], optional: Collection[str] = ()) -> dict[str, Any]:
    """An object with these fields and no others."""
    for field in read_typed(value, name, dict):
        require(field in fields or field in optional, f"{name} has the unknown field {reprlib.repr(field)}")
    for field in fields:
        require(field in value, f"{name} lacks the field {field!r}")
    return value


def write_array(array: NDArray[Any]) -> list[Any]:
    """The numbers or Booleans, row after row, in one flat list."""
    items = array.ravel().tolist()
    for position in np.flatnonzero(np.isinf(array)):
        items[position] = str(items[position])
    return items


def read_array(
    value: Any,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int, ...] | None = None,
    least: float = -math.inf,
    most: float = math.inf,
) -> NDArray[Any]:
    """What `write_array` wrote, as Booleans, signed integers or floats. With no shape, any length will do."""
    items, dtype = read_typed(value, name, list), np.dtype(dtype)
    shape = (len(items),) if shape is None else shape
    require(len(items) == math.prod(shape), f"{name} has {len(items):,} items, not {math.prod(shape):,}")
    if dtype.kind == "f":
        items = [_INFINITIES.get(item, item) if type(item) is str else item for item in items]
    require(set(map(type, items)) <= _JSON_TYPES[dtype.kind], f"{name} has an item that is no {dtype.name}")
    if dtype.kind == "i":
        least, most = max(least, np.iinfo(dtype.name).min), min(most, np.iinfo(dtype.name).max)
    require(not items or least <= min(items) <= max(items) <= most, f"{name} has an item outside [{least}, {most}]")
    try:
        return np.array(items, dtype).reshape(shape)
    except OverflowError:
        raise ValueError(f"{name} has an item too large for a {dtype.name}") from None


def read_finite(value: Any, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    return read_array(value, name, np.float64, shape, -sys.float_info.max, sys.float_info.max)
