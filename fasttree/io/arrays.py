"""Small steps on Arrow arrays that the readers share."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.io.contents import CellError, quoted


def try_cast(cells: Any, target: pa.DataType) -> Any:
    """The cells as another type, or None if any of them is not of it."""
    try:
        # Arrow goes through a whole array even after a failure, and failures are slow.
        cells[:64].cast(target)
        return cells.cast(target)
    except pa.ArrowInvalid:
        return None


def cast_cells(cells: Any, target: pa.DataType, problem: str) -> Any:
    """The cells as another type. The first that is not of it is found by halving, and named in the problem's {}."""
    if (result := try_cast(cells, target)) is not None:
        return result
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if try_cast(cells[low:middle], target) is None else (middle, high)
    value = cells[low : low + 1].cast(pa.large_binary())[0].as_py()
    raise CellError(low, problem.format(quoted(value.decode(errors="replace"))))


def as_mask(flags: Any) -> NDArray[np.bool_]:
    """A null counts as false."""
    return np.asarray(pc.fill_null(flags, False))


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def refuse_any(is_bad: NDArray[np.bool_], text: Any, problem: str) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        raise CellError(row, problem.format(quoted(text[row].as_py())))


def needs_mask(cells: Any) -> bool:
    """Whether NumPy has no type that holds these values exactly, beside their missing ones."""
    return cells.null_count > 0 and (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type))


def to_pandas(cells: Any) -> Any:
    """A pandas array that may be written to."""
    if needs_mask(cells):
        filled = pc.fill_null(cells, pa.scalar(0).cast(cells.type))
        masked = pd.arrays.BooleanArray if pa.types.is_boolean(cells.type) else pd.arrays.IntegerArray
        return masked(np.array(filled), np.array(cells.is_null()))
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return np.require(cells.to_numpy(zero_copy_only=False), requirements="W")
    return cells.to_pandas(date_as_object=False).array.copy()


def to_frame(columns: dict[str, Any]) -> pd.DataFrame:
    """A frame from Arrow and pandas arrays. Arrow converts most of its own together, on several threads."""
    arrow = {name: cells for name, cells in columns.items() if isinstance(cells, pa.ChunkedArray)}
    plain = {name: cells for name, cells in arrow.items() if not needs_mask(cells)}
    others = {
        name: to_pandas(cells) if name in arrow else cells for name, cells in columns.items() if name not in plain
    }
    if not others:
        return pa.table(plain).to_pandas()
    frame = pd.DataFrame(others, copy=False)
    return pd.concat([pa.table(plain).to_pandas(), frame], axis=1)[list(columns)] if plain else frame
