"""How a delimited file is laid out, judged from its head: its separator, its header and where its rows start."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from fasttree.io.contents import NOT_UTF8, Bytes, Decimals, check_names, check_width, file_error, line_at
from fasttree.io.labels import MISSING, tidy
from fasttree.io.numbers import find_decimals
from fasttree.io.records import Dialect, Record

SEPARATORS = "\t;,|"  # a tie goes to the first: commas also stand inside numbers and text
HEAD_RECORDS, HEAD_BYTES = 200, 2**16
_SEPARATOR_LINE = re.compile(rb'\s*"?sep=([\t!#-/:-@|~])"?[,;\t]*(?:\r\n?|\n)')
_COMMENT = re.compile(rb"#(?:[ #]|$)")
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]  # empty for a column that has none
    start: int  # of the rows
    header_line: int
    sample: list[list[str]]  # by column, the first values that are not missing
    decimals: Decimals


def _head(dialect: Dialect, data: Bytes, start: int) -> list[Record]:
    """The first records. Any number of comment lines may come before them."""
    records: list[Record] = []
    for record in dialect.records(data, start):
        if len(records) == 1 and _COMMENT.match(records[0].text) and _COMMENT.match(record.text):
            records.clear()
        records.append(record)
        size = record.end - records[0].start
        if len(records) == HEAD_RECORDS or size > (HEAD_BYTES if len(records) > 10 else 64 * HEAD_BYTES):
            break
    return records


def _usual(counts: list[int]) -> tuple[int, int]:
    """The commonest count, or the largest of those, and how often it occurs."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(0, 0))


def find_separator(data: Bytes, candidates: str = SEPARATORS) -> str | None:
    """The separator that cuts the most lines into the same number of values."""
    shares = {}
    for separator in candidates:
        if data.find(separator.encode(), 0, 64 * HEAD_BYTES) >= 0:
            dialect = Dialect(separator)
            widths = [1 if record.is_broken else len(dialect.fields(record)) for record in _head(dialect, data, 0)]
            count = _usual([width for width in widths if width > 1])[1]
            if count >= widths.count(1) or (len(widths) < 10 and count > 1) or len(widths) > 1 < min(widths[:2]):
                shares[separator] = count / max(len(widths), 1)
    return max(shares, key=shares.__getitem__, default=None)


def _is_data(first: list[str], rows: list[list[str]]) -> bool:
    """Whether the first row is like the others, and so is not a header."""
    rows = [row for row in rows if len(row) == len(first)]
    rows = [row for row in rows if row != first] or rows  # joined files repeat their header
    numbers, recurs = [], []
    for cell, *column in zip(first, *rows, strict=True):
        known = [value for value in column if value not in MISSING]
        if known and all(map(_NUMBER.fullmatch, known)):
            if cell not in MISSING and not _NUMBER.fullmatch(cell):
                return False
            numbers += [cell] * (cell not in MISSING)
        elif len(set(known)) <= len(known) / 2 and known:
            recurs.append(cell in known)
    if not numbers:
        return sum(recurs) > max(len(first) / 2, 1)
    if recurs:  # numbers that name columns, such as wavelengths, rise
        sizes = [float(re.sub(r"[.,](?=.*[.,])", "", number).replace(",", ".")) for number in numbers]
        return any(recurs) or any(a >= b for a, b in pairwise(sizes))
    # Years, and pandas' 0, 1, 2, are names.
    whole = [int(number) for number in numbers if number.isdecimal() and len(number) < 5]
    are_years = all(1800 < year < 2200 for year in whole) and all(a < b for a, b in pairwise(whole))
    return len(whole) < len(numbers) or not (are_years or whole == list(range(len(whole))))


def _count_titles(rows: list[list[str]], width: int) -> int:
    """The rows above the header: comments, titles and the like, which fill few of the table's columns."""
    filled = [sum(map(bool, row)) for row in rows]
    most = max(count for count, row in zip(filled, rows, strict=True) if len(row) == width)
    for position, row in enumerate(rows[:-1]):
        is_comment = row[0].startswith("#") and len(row) != width
        lacks_only_corner = filled[position] == width - 1 and (not row[0] or width > 2)
        if not is_comment and (filled[position] > most / 2 or lacks_only_corner):
            return position
    return len(rows) - 1


def find_layout(path: Path, data: Bytes, may_have_header: bool) -> Layout:
    hint = _SEPARATOR_LINE.match(data)
    dialect = Dialect(hint[1].decode() if hint else find_separator(data) or ",")
    records = _head(dialect, data, hint.end() if hint else 0)
    if not records:
        raise file_error(path, "the file has no rows.")
    widest = max(records, key=lambda record: len(dialect.fields(record)))
    check_width(path, len(dialect.fields(widest)), line_at(data, widest.start))
    rows = [dialect.cells(record) for record in records]
    width = _usual([len(row) for row in rows])[0]
    top = _count_titles(rows, width) if may_have_header else 0
    header, names, line = records[top], [tidy(name) for name in rows[top]], line_at(data, records[top].start)
    try:
        header.text.decode()
    except UnicodeDecodeError:
        raise file_error(path, NOT_UTF8, line) from None
    if b"\0" in header.text:
        raise file_error(path, NOT_UTF8, line)
    if header.is_broken:
        raise file_error(path, "a quote is not closed.", line)

    start, body = header.end, rows[top + 1 :]
    if not may_have_header or _is_data(names, body):
        if top and not rows[top - 1][0].startswith("#"):
            problem = f"the rows have {width:,} values, but the header names only {sum(map(bool, rows[top - 1])):,}."
            raise file_error(path, problem, line_at(data, records[top - 1].start))
        start, body, names = header.start, rows[top:], [f"x{i}" for i in range(width)]
    elif body and all(len(row) == len(names) + 1 for row in body):
        if not any(row[-1] for row in body):
            names.append("")
        elif header.text.startswith(b'"') and len({row[0] for row in body}) == len(body):
            names.insert(0, "")  # R's write.table gives its row names no heading
    while len(names) > width and not names[-1]:
        names.pop()
    check_names(path, [name for name in names if name], line)

    body = [row for row in body if len(row) == len(names)]
    sample = [[cell for cell in column if cell not in MISSING] for _, *column in zip(names, *body, strict=True)]
    cells = pa.array([cell for column in sample for cell in column], pa.string())
    return Layout(dialect, names, start, line, sample, find_decimals(cells, dialect.separator))
