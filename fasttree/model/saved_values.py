"""Labels, column names and parameters as JSON. A type that JSON lacks is written {"tag": [parts]}."""

import datetime as dt
import math
import re
import reprlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from operator import index
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.model.saved_fields import MOST_BYTES, read_typed, require

MOST_NESTING = 32

_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes|object|(datetime|timedelta)64\[[a-zA-Z]{1,2}\]")
_ITEM_TYPES = {"b": bool, "i": int, "u": int, "f": int | float, "U": str, "S": bytes, "O": object, "M": int, "m": int}
_TWISTER_WORDS = 624


def _split_array(array: NDArray[Any]) -> list[Any]:
    dtype = {"U": "str", "S": "bytes", "T": "object"}.get(array.dtype.kind, array.dtype.name)
    return [dtype, (array.astype(np.int64) if array.dtype.kind in "Mm" else array).tolist()]


def _build_array(dtype_name: str, items: list[Any]) -> NDArray[Any]:
    require(_DTYPE.fullmatch(dtype_name), "the dtype is unknown")
    dtype = np.dtype(dtype_name)
    item_type: Any = _ITEM_TYPES[dtype.kind]
    require(all(isinstance(item, item_type) for item in read_typed(items, "it", list)), "an item has another type")
    if dtype.kind == "O":
        return np.fromiter(items, object)
    if dtype.kind in "US":
        require(4 * len(items) * max(map(len, items), default=0) <= MOST_BYTES, "it is too large")
    elif dtype.kind in "iu":  # NumPy 1 would wrap around
        require(all(np.iinfo(dtype).min <= item <= np.iinfo(dtype).max for item in items), "an item is out of range")
    with np.errstate(over="raise"):
        return np.array(items, dtype)


def _split_random_state(generator: np.random.RandomState) -> list[Any]:
    state: Any = generator.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        raise TypeError("A RandomState can be saved only with its usual generator, MT19937. Use a whole-number seed.")
    return [state["state"]["key"].tolist(), state["state"]["pos"], state["has_gauss"], state["gauss"]]


def _build_random_state(key: list[int], position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy would read past the key, unchecked.
    require(len(key) == _TWISTER_WORDS and 0 <= position <= _TWISTER_WORDS, "the position is outside the key")
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", _build_array("uint32", key), position, has_gauss, gauss))
    return generator


def _build_timestamp(ticks: int, unit: Any, offset: dt.timedelta | None) -> pd.Timestamp:
    moment = pd.Timestamp(np.datetime64(read_typed(ticks, "it", int), unit))
    return moment if offset is None else moment.tz_localize("UTC").tz_convert(dt.timezone(offset))


def _build_interval(left: Any, right: Any, closed: Any) -> pd.Interval:
    # Only offsets are saved, and pandas wants one zone at both ends.
    return pd.Interval(left, right.tz_convert(left.tz) if getattr(left, "tz", None) else right, closed)


def _split_ticks(value: Any) -> list[Any]:
    return [int(value.asm8.astype(np.int64)), value.unit]


def _split_iso(value: Any) -> list[str]:
    return [value.isoformat()]


class _Form(NamedTuple):
    type: Any
    split: Callable[[Any], Any]
    build: Callable[..., Any]


# A subclass stands before its base. These builders are all that a file can call.
_FORMS = {
    "float": _Form(float, lambda value: [repr(value)], float),
    "bytes": _Form(bytes, lambda value: [value.hex()], bytes.fromhex),
    "tuple": _Form(tuple, list, lambda *items: items),
    "set": _Form(set, lambda value: sorted(value, key=repr), lambda *items: set(items)),
    "frozenset": _Form(frozenset, lambda value: sorted(value, key=repr), lambda *items: frozenset(items)),
    "dict": _Form(Mapping, lambda value: map(list, value.items()), lambda *pairs: dict(pairs)),
    "complex": _Form(complex, lambda value: [value.real, value.imag], complex),
    "decimal": _Form(Decimal, lambda value: [str(value)], lambda text: Decimal(read_typed(text, "it", str))),
    "fraction": _Form(Fraction, Fraction.as_integer_ratio, lambda above, below: Fraction(above, index(below))),
    "uuid": _Form(UUID, lambda value: [str(value)], UUID),
    "pandas.Timestamp": _Form(pd.Timestamp, lambda value: [*_split_ticks(value), value.utcoffset()], _build_timestamp),
    "pandas.Timedelta": _Form(pd.Timedelta, _split_ticks, lambda n, unit: pd.Timedelta(np.timedelta64(n, unit))),
    "pandas.Period": _Form(pd.Period, lambda p: [p.ordinal, p.freqstr], lambda n, f: pd.Period(ordinal=n, freq=f)),
    "pandas.Interval": _Form(pd.Interval, lambda value: [value.left, value.right, value.closed], _build_interval),
    "datetime": _Form(dt.datetime, _split_iso, dt.datetime.fromisoformat),
    "date": _Form(dt.date, _split_iso, dt.date.fromisoformat),
    "time": _Form(dt.time, _split_iso, dt.time.fromisoformat),
    "timedelta": _Form(dt.timedelta, lambda value: [value.days, value.seconds, value.microseconds], dt.timedelta),
    "numpy.array": _Form(np.ndarray, _split_array, _build_array),
    "numpy.time": _Form(
        np.datetime64 | np.timedelta64,
        lambda value: _split_array(np.array([value])),
        lambda dtype, items: _build_array(dtype, items)[0],
    ),
    "numpy.RandomState": _Form(np.random.RandomState, _split_random_state, _build_random_state),
}


def write_value(value: Any, name: str, depth: int = 0) -> Any:
    require(depth <= MOST_NESTING, f"{name} is nested more than {MOST_NESTING} deep")
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | range | pd.Index | pd.Series | pd.api.extensions.ExtensionArray | type({}.keys())):
        return [write_value(item, name, depth + 1) for item in value]
    for tag, form in _FORMS.items():
        if isinstance(value, form.type):
            return {tag: [write_value(part, name, depth + 1) for part in form.split(value)]}
    raise TypeError(
        f"Cannot save {reprlib.repr(value)}, a {type(value).__name__}, in {name}. Use text, numbers or dates."
    )


def read_value(value: Any, name: str, depth: int = 0) -> Any:
    require(depth <= MOST_NESTING, f"{name} is nested more than {MOST_NESTING} deep")
    if type(value) is list:
        return [read_value(item, name, depth + 1) for item in value]
    if type(value) is not dict:
        return value
    require(len(value) == 1 and value.keys() <= _FORMS.keys(), f"{name} has a value of an unknown type")
    [(tag, parts)] = value.items()
    parts = read_value(read_typed(parts, f"a {tag} in {name}", list), name, depth)
    try:
        return _FORMS[tag].build(*parts)
    except (ArithmeticError, AttributeError, LookupError, NotImplementedError, TypeError, ValueError) as error:
        raise ValueError(f"{name} has a bad {tag}: {str(error)[:200]}") from None
