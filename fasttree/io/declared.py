"""Rows whose columns a header has declared, as in ARFF and C4.5 files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.io import _scan
from fasttree.io._scan import Fault, Mark, Role
from fasttree.io.arrays import cast_cells, to_pandas
from fasttree.io.contents import LINE, NOT_UTF8, Bytes, CellError, Contents, FileError, check_names, file_error, quoted
from fasttree.io.dates import DatePattern

BLOCK_BYTES = 2**20
MOST_CELLS = 2**31 - 1  # a few sparse rows can stand for a table that no memory holds
_PROBLEMS = {
    Fault.OPEN_QUOTE: "a quote is not closed on its line.",
    Fault.TOO_FEW: "the row has no value for this column. Write ? for a missing value.",
    Fault.TOO_MANY: "the row goes on after its last column, with {}.",
    Fault.UNDECLARED: "{} is not among the values that the header declares.",
    Fault.BAD_INDEX: "{} is not a sparse row's next column number. These count from 0, rise, and end with the columns.",
    Fault.BAD_BRACE: "braces must hold a sparse row, like {{0 1.5, 3 yes}}, or after a row its weight, like {{2}}.",
}


@dataclass(frozen=True)
class Attribute:
    name: str
    role: Role
    levels: Sequence[str] = ()
    dates: DatePattern | None = None


def header_lines(path: Path, data: Bytes, is_c45: bool) -> Iterator[tuple[int, list[tuple[str, Mark]], int]]:
    """The number, words and end of each line that has words."""
    for number, line in enumerate(LINE.finditer(data), 1):
        try:
            words = _scan.split_words(line[1], is_c45)
        except UnicodeDecodeError:
            raise file_error(path, NOT_UTF8, number) from None
        if words:
            yield number, words, line.end()


def _cut_into_blocks(data: Bytes, start: int) -> list[tuple[int, int]]:
    cuts = [start]
    while cuts[-1] < len(data):
        line = LINE.match(data, min(cuts[-1] + BLOCK_BYTES, len(data)))
        assert line is not None
        cuts.append(line.end())
    return list(pairwise(cuts))


class _Rows:
    """The cells of a file, filled in block by block."""

    def __init__(self, path: Path, attributes: Sequence[Attribute], n_rows: int, is_c45: bool) -> None:
        self.path, self.attributes = path, attributes
        roles = np.array([attribute.role for attribute in attributes] + [Role.NUMBER], np.uint8)
        self.is_number = roles == Role.NUMBER
        self.slots = (np.where(self.is_number, self.is_number.cumsum(), (~self.is_number).cumsum()) - 1).astype("i4")
        self.numbers = np.zeros((self.is_number.sum(), n_rows))
        self.numbers[-1] = 1
        self.codes = np.zeros((len(roles) - len(self.numbers), n_rows), np.int32)
        self.lines = np.zeros(n_rows, np.int64)
        levels = [
            (column, code, level.encode())
            for column, attribute in enumerate(attributes)
            for code, level in enumerate(attribute.levels)
        ]
        self._scanner = _scan.RowScanner(roles, self.slots, levels, self.numbers, self.codes, self.lines, is_c45)

    def error(self, problem: str, line: int, column: int) -> FileError:
        name = self.attributes[column].name if 0 <= column < len(self.attributes) else None
        return file_error(self.path, problem, int(line), name)

    def scan(self, data: Bytes, block: tuple[int, int], row: int, line: int) -> tuple[pa.Array, NDArray[np.int32]]:
        """Store a block's numbers and levels, and return its other words with their columns."""
        fault, (characters, offsets, rows, columns) = self._scanner.scan(data, *block, row, line)
        words = pa.Array.from_buffers(pa.binary(), len(rows), [None, pa.py_buffer(offsets), pa.py_buffer(characters)])
        is_number = self.is_number[columns]
        chosen: Any = slice(None) if is_number.all() else is_number
        try:
            numbers = words if is_number.all() else pc.filter(words, is_number)
            numbers = cast_cells(numbers.view(pa.string()), pa.float64(), "{} is not a number.")
            self.numbers[self.slots[columns[chosen]], rows[chosen]] = numbers.to_numpy()
            chosen = ~is_number
            words = cast_cells(pc.filter(words, chosen), pa.string(), NOT_UTF8)
        except CellError as error:
            raise self.error(error.problem, self.lines[rows[chosen][error.row]], columns[chosen][error.row]) from None
        if fault:
            kind, line, column, word = fault
            raise self.error(_PROBLEMS[kind].format(quoted(word.decode(errors="replace"))), line, column)
        return words, columns[chosen]

    def level_columns(self) -> dict[int, pd.Categorical]:
        dtype_of = cache(pd.CategoricalDtype)
        return {
            i: pd.Categorical.from_codes(
                self.codes[self.slots[i]], dtype=dtype_of(tuple(column.levels)), validate=False
            )
            for i, column in enumerate(self.attributes)
            if column.role == Role.LEVEL
        }

    def word_column(self, column: int, words: pa.Array) -> Any:
        """Strings or dates, from the words of the rows that gave one."""
        attribute, codes = self.attributes[column], self.codes[self.slots[column]]
        is_given = codes == 1
        text = words if is_given.all() else words.take(pa.array(is_given.cumsum() - 1, mask=~is_given))
        if attribute.dates is None:
            return to_pandas(text)
        try:
            times = attribute.dates.parse(text)
        except CellError as error:
            raise self.error(error.problem, self.lines[error.row], column) from None
        if not codes.all():
            times[codes == 0] = pd.Timestamp(0, tz=times.tz)
        return times

    def weights(self) -> NDArray[np.float64] | None:
        weights = self.numbers[-1]
        is_bad = ~((weights >= 0) & (weights < np.inf))
        if is_bad.any():
            raise self.error("the row's weight must be a finite number, 0 or more.", self.lines[is_bad.argmax()], -1)
        return None if (weights == 1).all() else weights.copy()


def read_rows(
    path: Path, data: Bytes, start: int, line: int, attributes: Sequence[Attribute], is_c45: bool
) -> Contents:
    """Read the rows from the byte `start`, which begins the given line."""
    names = [attribute.name for attribute in attributes]
    check_names(path, names, None)
    blocks = _cut_into_blocks(data, start)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        counts = pool.map(lambda block: _scan.count_rows(data, block[0], block[1], is_c45), blocks)
        first_rows, first_lines = np.cumsum([(0, line), *counts], axis=0).T.tolist()
        n_rows = first_rows[-1]
        if n_rows * len(names) > max(MOST_CELLS, len(data)):
            raise file_error(path, f"{n_rows:,} rows of {len(names):,} columns pass the limit of {MOST_CELLS:,} cells.")
        rows = _Rows(path, attributes, n_rows, is_c45)
        scanned = list(pool.map(rows.scan, [data] * len(blocks), blocks, first_rows, first_lines))

        words = pa.chunked_array([block[0] for block in scanned], pa.string()).cast(pa.large_string()).combine_chunks()
        word_columns = np.concatenate([np.zeros(0, np.int32), *(block[1] for block in scanned)])
        by_column = word_columns.argsort(kind="stable")
        bounds = np.append(0, np.bincount(word_columns, minlength=len(names)).cumsum())
        others = [i for i, attribute in enumerate(attributes) if attribute.role == Role.WORD]
        columns = pool.map(lambda i: rows.word_column(i, words.take(by_column[bounds[i] : bounds[i + 1]])), others)
        other_frame = pd.DataFrame(
            rows.level_columns() | dict(zip(others, columns, strict=True)), pd.RangeIndex(n_rows), copy=False
        )
    number_frame = pd.DataFrame(rows.numbers[:-1].T, columns=np.flatnonzero(rows.is_number[:-1]), copy=False)
    frame = pd.concat([number_frame, other_frame], axis=1).sort_index(axis=1).set_axis(names, axis=1)
    return Contents(path, frame, rows.lines.item, rows.weights())
