"""What every reader returns, raises and keeps within."""

import gzip
import mmap
import re
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MOST_LINE_BYTES = 16 * 2**20
MOST_COLUMNS = 250_000
LEAST_MAPPED_BYTES = 2**23  # copying a large file would add a sixth to the time of reading it
LINE = re.compile(rb"([^\r\n]*+)(?:\r\n?|\n|\Z)")
NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8 (in Excel, as 'CSV UTF-8')."

Bytes = bytes | mmap.mmap


class Decimals(Enum):
    """What a file shows of its decimal mark, which settles values like 1.234 and 1,234."""

    POINT = "1,234 is whole"
    LIKELY_POINT = "1,234 is unclear"
    COMMA = "1.234 is whole"
    UNKNOWN = "both are unclear"

    @property
    def trusts_points(self) -> bool:
        return self in (Decimals.POINT, Decimals.LIKELY_POINT)


class FileError(ValueError):
    """A fault in a file, with its place."""


class CellError(Exception):
    """A fault in one row of a column, from code that knows neither the file nor the column."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = int(row), problem


def quoted(text: object) -> str:
    shown = repr(text)
    return shown if len(shown) <= 60 else shown[:56] + "..." + shown[-1]


def file_error(path: Path, problem: str, line: int | None = None, column: str | int | None = None) -> FileError:
    """A column is given by its name, or by its number from 1."""
    place = [str(path)] + [f"line {line}"] * (line is not None) + [f"column {quoted(column)}"] * (column is not None)
    return FileError(f"{', '.join(place)}: {problem}")


@dataclass(frozen=True)
class Contents:
    path: Path
    frame: pd.DataFrame
    line_of: Callable[[int], int] | None = None  # from a row's position; None if the format has no lines
    weights: NDArray[np.float64] | None = None
    decimals: Decimals = Decimals.LIKELY_POINT  # of numbers that are still text
    notes: list[str] = field(default_factory=list)  # what the user should know of how the file was read
    first_row: int = 0  # if the frame is a piece of its file

    def note(self, column: str, text: str) -> None:
        self.notes.append(f"{self.path}, column {quoted(column)}: {text}")

    def error(self, fault: CellError, column: str) -> FileError:
        if self.line_of is None:
            return FileError(
                f"{self.path}, row {self.first_row + fault.row + 1}, column {quoted(column)}: {fault.problem}"
            )
        return file_error(self.path, fault.problem, self.line_of(fault.row), column)


def check_width(path: Path, n_columns: int, line: int | None) -> None:
    if n_columns > MOST_COLUMNS:
        raise file_error(path, f"there are more than {MOST_COLUMNS:,} columns, which is the limit.", line)


def check_names(path: Path, names: Sequence[str], line: int | None) -> None:
    check_width(path, len(names), line)
    if len(set(names)) < len(names):
        raise file_error(path, "two columns have this name. Rename one.", line, Counter(names).most_common(1)[0][0])


def line_at(data: Bytes, offset: int) -> int:
    before = data[:offset]
    return 1 + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")


def find_long_line(data: Bytes, most_bytes: int) -> int | None:
    """Where the first line of more than so many bytes starts. Only one line end in each such stretch is looked for."""
    start = 0
    while len(data) - start > most_bytes:
        stop = start + most_bytes + 1
        end = data.rfind(b"\n", start, stop)
        end = max(end, data.rfind(b"\r", max(end, start), stop))
        if end < 0:
            return start
        start = end + 1
    return None


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unzip(path: Path, is_text: bool) -> bytes:
    pieces = []
    try:
        with gzip.open(path) as stream:
            while piece := stream.read(MOST_LINE_BYTES + 1):
                pieces.append(piece)
                if is_text and find_long_line(piece, MOST_LINE_BYTES) is not None:
                    break  # the file will be refused, so the rest need not be unpacked
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise file_error(path, f"the gzip file is damaged: {error}.") from None
    return b"".join(pieces)


def _load(path: Path) -> Bytes:
    if is_gzipped(path):
        return unzip(path, is_text=True)
    with path.open("rb") as file:
        is_large = path.stat().st_size >= LEAST_MAPPED_BYTES
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()


def read_text_bytes(path: Path) -> Bytes:
    """A text file's bytes, unpacked and without a byte-order mark."""
    data = _load(path)
    if data[:2] in (BOM_UTF16_LE, BOM_UTF16_BE):
        raise file_error(path, NOT_UTF8, 1)
    if data[:3] == BOM_UTF8:
        data = data[3:]
    if (start := find_long_line(data, MOST_LINE_BYTES)) is not None:
        problem = f"the line is longer than {MOST_LINE_BYTES >> 20} MiB, which is the limit."
        raise file_error(path, problem, line_at(data, start))
    if not re.search(rb"\S", data):
        raise file_error(path, "the file is empty.")
    return data
