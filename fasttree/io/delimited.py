"""CSV and TSV. pyarrow reads the rows, and types the columns in which it cannot go wrong."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fasttree.io import _survey
from fasttree.io._survey import Quoting
from fasttree.io.arrays import as_mask, matches, to_frame
from fasttree.io.cells import guess_values
from fasttree.io.contents import (
    MOST_LINE_BYTES,
    NOT_UTF8,
    Bytes,
    CellError,
    Contents,
    Decimals,
    file_error,
    find_long_line,
    line_at,
    quoted,
    read_text_bytes,
)
from fasttree.io.labels import MISSING
from fasttree.io.layout import Layout, find_layout, find_separator
from fasttree.io.records import Dialect, spaces_to_tabs

BLOCK_BYTES = 2**20
BLOCK_BYTES_A_COLUMN = 2048  # pyarrow pays for each column of each block
_WHOLE = re.compile(r"-?\d{1,18}")
_DECIMAL = re.compile(r"-?\d{1,18}(?:[.,]\d*)?(?:[eE][+-]?\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def _text_type(sample: list[str], has_codes: bool) -> pa.DataType | None:
    """The type of text to read a column as, or None where pyarrow may choose numbers or dates."""
    if sample and all(map(_WHOLE.fullmatch, sample)):
        if not has_codes:
            return None
    elif sample and (all(map(_DECIMAL.fullmatch, sample)) or all(map(_ISO_DATE.fullmatch, sample))):
        return None
    return pa.string() if len(set(sample)) < len(sample) else pa.large_string()


def _is_doubtful(cells: pa.ChunkedArray, sample: list[str], decimals: Decimals) -> bool:
    """Whether what pyarrow took for floats may be thousands, or codes too long for integers."""
    if cells.type != pa.float64():
        return False
    return decimals is Decimals.UNKNOWN or (all(map(_WHOLE.fullmatch, sample)) and pc.max(cells).as_py() >= 2**63)


def _parse(rows: Bytes, start: int, layout: Layout, types: list[Any], has_line_breaks: bool) -> pa.Table:
    keys = list(map(str, range(len(types))))
    is_long = find_long_line(rows, BLOCK_BYTES - 2) is not None
    block_size = (
        MOST_LINE_BYTES + 2 if is_long else min(max(BLOCK_BYTES, BLOCK_BYTES_A_COLUMN * len(keys)), MOST_LINE_BYTES)
    )
    table = csv.read_csv(
        pa.BufferReader(pa.py_buffer(rows)[start:]),
        csv.ReadOptions(column_names=keys, block_size=block_size),
        csv.ParseOptions(delimiter=layout.dialect.separator, newlines_in_values=has_line_breaks),
        csv.ConvertOptions(
            column_types={key: kind for key, kind in zip(keys, types, strict=True) if kind is not None},
            null_values=MISSING,
            true_values=[],
            false_values=[],
            decimal_point="," if layout.decimals is Decimals.COMMA else ".",
        ),
    )
    is_doubtful = [_is_doubtful(*column, layout.decimals) for column in zip(table.columns, layout.sample, strict=True)]
    if not any(is_doubtful):
        return table
    types = [pa.large_string() if doubt else kind for doubt, kind in zip(is_doubtful, types, strict=True)]
    return _parse(rows, start, layout, types, has_line_breaks)


def _is_text(cells: Any) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _has_quote_or_break(cells: pa.ChunkedArray) -> bool:
    buffers = (chunk.buffers()[2] for chunk in cells.chunks)
    return any(mark in text for text in map(bytes, filter(None, buffers)) for mark in b'"\r\n')


def _may_have_empty_row(table: pa.Table) -> bool:
    if not all(_is_text(cells) or cells.null_count for cells in table.columns):
        return False
    rows = None
    for cells in table.columns:
        cells = cells if rows is None else cells.take(rows)
        is_empty = pc.equal(pc.ascii_trim_whitespace(cells), "") if _is_text(cells) else None
        found = np.flatnonzero(as_mask(cells.is_null() if is_empty is None else is_empty))
        rows = found if rows is None else rows[found]
        if not len(rows):
            return False
    return True


def _try_parse(data: Bytes, start: int, layout: Layout, types: list[Any], has_line_breaks: bool) -> pa.Table | None:
    """None if the rows need the slow pass, which finds where a fault is, or tidies it away."""
    try:
        table = _parse(data, start, layout, types, has_line_breaks)
    except pa.ArrowInvalid:
        return None
    if not len(table) or pa.binary() in table.schema.types:
        return None
    return table if layout.dialect.keeps_empty_rows or not _may_have_empty_row(table) else None


def _read_cells(path: Path, data: Bytes, layout: Layout, keeps_text: list[bool]) -> pa.Table:
    separator = ord(layout.dialect.separator)
    has_codes = _survey.has_padded_number(data, separator)
    types = [
        pa.large_string() if keeps else _text_type(sample, has_codes)
        for sample, keeps in zip(layout.sample, keeps_text, strict=True)
    ]
    # Looking for line breaks in values slows pyarrow, but one that it meets unwarned can cost rows without an error.
    # Its table stands if each line gave a row and no quote is left in a value. Otherwise the quotes are surveyed.
    has_line_breaks = any("\n" in cell for sample in layout.sample for cell in sample)
    table = _try_parse(data, layout.start, layout, types, has_line_breaks)
    if table is not None and data.find(b'"', layout.start) < 0:
        return table
    is_whole = table is not None and len(table) == _survey.count_lines(data, layout.start)
    if table is None or not is_whole or any(map(_has_quote_or_break, filter(_is_text, table.columns))):
        quoting = _survey.survey_quotes(data, separator)
        if quoting == Quoting.IRREGULAR:
            table = None
        elif quoting == Quoting.MANY_LINES and not has_line_breaks:
            table = _try_parse(data, layout.start, layout, types, has_line_breaks=True)
        elif quoting == Quoting.ONE_LINE and table is None:
            table = _try_parse(layout.dialect.without_blank_lines(data[layout.start :]), 0, layout, types, False)
    if table is not None:
        return table
    try:
        data[layout.start :].decode()
    except UnicodeDecodeError as error:
        raise file_error(path, NOT_UTF8, line_at(data, layout.start + error.start)) from None
    rows = layout.dialect.tidy_rows(path, data, layout.start, layout.names)
    if not rows:
        raise file_error(path, "the file has no rows, only a header.")
    return _parse(rows, 0, layout, types, has_line_breaks=True)


def _refuse_totals(contents: Contents, table: pa.Table, names: list[str]) -> None:
    """A last row that begins with 'Total', where no other does, would be learned from as if it were a case."""
    for cells, name in zip(table.columns, names, strict=True):
        last = cells[-1].as_py() if _is_text(cells) else None
        if last and _TOTAL.fullmatch(last.strip()) and pc.sum(pc.equal(cells, last)).as_py() == 1 < len(cells) - 1:
            raise contents.error(CellError(len(cells) - 1, f"{quoted(last)} begins a row of totals. Delete it."), name)
        if last:
            return


def read_delimited(path: Path, keeps_text: Callable[[str], bool], suffix: str, keeps_empty_rows: bool) -> Contents:
    """The columns whose names `keeps_text` accepts are left as they are written.

    `keeps_empty_rows` is for when all are, and keeps a row of empty cells that has filled rows below it.
    """
    data = read_text_bytes(path)
    if suffix not in (".csv", ".tsv") and find_separator(data) is None and find_separator(data, " "):
        data = spaces_to_tabs(data)
    layout = find_layout(path, data, may_have_header=suffix not in (".data", ".test"))
    names = layout.names
    is_kept = [not name or keeps_text(name) for name in names]
    if keeps_empty_rows:
        layout = replace(layout, dialect=Dialect(layout.dialect.separator, len(names)))
    table = _read_cells(path, data, layout, is_kept)
    if layout.dialect.keeps_empty_rows and not any(cells[-1].as_py().strip() for cells in table.columns):
        table = table[
            : max(np.flatnonzero(matches(cells, r"(?s).*\S.*")).max(initial=-1) for cells in table.columns) + 1
        ]

    def line_of(row: int) -> int:
        return line_at(data, next(islice(layout.dialect.records(data, layout.start), row, None)).start)

    contents = Contents(path, pd.DataFrame(), line_of, decimals=layout.decimals)
    _refuse_totals(contents, table, names)
    columns, index = {}, None
    for position, (name, cells) in enumerate(zip(names, table.columns, strict=True)):
        if name:
            columns[name] = (
                cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
                if pa.types.is_temporal(cells.type)
                else cells
            )
        elif not matches(cells, r"\s*").all():
            if position:
                problem = "the column has values but no name. If the names take two lines, keep only one."
                raise file_error(path, problem, layout.header_line, position + 1)
            index = pd.Index(cells.to_pandas().array)  # the row names of R or pandas, which are no input to learn from

    def guess(name: str) -> Any:
        try:
            return guess_values(columns[name], layout.decimals, partial(contents.note, name))
        except CellError as fault:
            if fault.row == 0 and not any(map(str.isdigit, columns[name][0].as_py())):
                fault.problem += " If this line gives the columns' units, delete it."
            raise contents.error(fault, name) from None

    unread = [name for name, kept in zip(names, is_kept, strict=True) if not kept and _is_text(columns[name])]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns.update(zip(unread, list(pool.map(guess, unread)), strict=True))
    contents.notes.sort()  # the threads added them in any order
    frame = to_frame(columns)
    if index is not None:
        frame.index = index
    return replace(contents, frame=frame)
