"""A basket file's lines as runs of cells."""

import csv
import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.io.contents import NOT_UTF8, file_error, line_at, read_text_bytes
from fasttree.io.layout import SEPARATORS
from fasttree.model.node_tests import offsets_of

SPACES = " "
HEAD_CHARACTERS = 2**18
_SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t]*\n')
_COMMENTS = re.compile(r"(?:\s*(?:#(?:[ #][^\n]*)?|```\w*)\n)+")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"')
_IN_BRACKETS = re.compile(r"\s*(?:(?:\[[^\n]*\]|\{[^\n]*\})\s*+)+")


@dataclass(frozen=True)
class Cells:
    """Row i is from line lines[i], and has the spellings numbered codes[starts[i]:starts[i + 1]]."""

    spellings: list[str]
    codes: NDArray[np.integer]
    starts: NDArray[np.int64]
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Any, lines: NDArray[np.int64]) -> Self:
        """From Arrow lists of text. Rows without a value are dropped."""
        encoded = rows.flatten().dictionary_encode()
        merged, spellings = pd.factorize(pc.utf8_trim_whitespace(encoded.dictionary).to_numpy(zero_copy_only=False))
        codes = merged.astype(np.int32)[encoded.indices.to_numpy()]
        cells = cls(spellings.tolist(), codes, offsets_of(rows.value_lengths().to_numpy()), lines)
        return cells.take(cells.count(spellings != "") > 0)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def widths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def count(self, is_counted: NDArray[np.bool_]) -> NDArray[np.int64]:
        """By row, the cells with one of these spellings."""
        others = np.flatnonzero((~is_counted).take(self.codes))
        return self.widths - np.diff(others.searchsorted(self.starts))

    def take(self, is_kept: NDArray[np.bool_]) -> Self:
        if is_kept.all():
            return self
        codes, starts = self.codes[is_kept.repeat(self.widths)], offsets_of(self.widths[is_kept])
        return replace(self, codes=codes, starts=starts, lines=self.lines[is_kept])

    def without_first_row(self) -> Self:
        cut = self.starts[1]
        return replace(self, codes=self.codes[cut:], starts=self.starts[1:] - cut, lines=self.lines[1:])

    def without_first_column(self) -> Self:
        return replace(self, codes=np.delete(self.codes, self.starts[:-1]), starts=offsets_of(self.widths - 1))

    def row(self, row: int) -> list[str]:
        return [self.spellings[code] for code in self.codes[self.starts[row] : self.starts[row + 1]].tolist()]

    def column(self, column: int) -> NDArray[np.integer]:
        """Its codes, with -1 where a row is too short or the cell is empty."""
        codes = np.where(self.widths > column, self.codes.take(self.starts[:-1] + column, mode="clip"), -1)
        return np.where(codes == self.spellings.index(""), -1, codes) if "" in self.spellings else codes


def _read_text(path: Path) -> str:
    data = read_text_bytes(path)
    try:
        text = str(data, "utf-8")
    except UnicodeDecodeError as error:
        raise file_error(path, NOT_UTF8, line_at(data, error.start)) from None
    if "\0" in text:
        raise file_error(path, NOT_UTF8, line_at(data, data.find(b"\0")))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a").replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")  # marks left by joining files


def find_item_separator(path: Path, text: str, expects_mark: bool) -> str:
    """The mark that stands between values on the most lines, or else spaces."""
    start = min((place for mark in SEPARATORS if (place := text.find(mark)) >= 0), default=None)
    if start is None:
        return SPACES
    head = text[: start + HEAD_CHARACTERS]
    head = _QUOTED.sub("x", head) if '"' in head else head
    if re.fullmatch(r"[0-9\s]*", head):
        return SPACES
    lines = [line for raw in head.split("\n") if (line := raw.strip(" " + SEPARATORS))]
    n_lines = {mark: sum(mark in line for line in lines) for mark in SEPARATORS + SPACES if mark in head}
    mark = max(SEPARATORS, key=lambda mark: n_lines.get(mark, 0))
    if not n_lines.get(mark):
        return next((mark for mark in ",;" if mark in n_lines), SPACES)
    if not expects_mark and 5 * n_lines[mark] < n_lines.get(SPACES, 0):
        problem = (
            f"a few lines have {mark!r} and most have only spaces, so the separator is unclear. Name the separator."
        )
        raise file_error(path, problem)
    return mark


def split_lines(path: Path, text: str, separator: str, first_line: int = 1) -> Cells:
    if '"' not in text:
        lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
        rows = pc.ascii_split_whitespace(lines) if separator == SPACES else pc.split_pattern(lines, separator)
        return Cells.of(rows, np.arange(len(rows)) + first_line)
    text = text.replace("\t", " ") if separator == SPACES else text
    records: list[list[str]] = []
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=separator, skipinitialspace=True)
    problem = 'a quote is not closed on its line. Inside a quoted item, write a quote as "".'
    try:
        for record in reader:
            if reader.line_num > len(records) + 1:
                raise file_error(path, problem, first_line + len(records))
            records.append(record)
    except csv.Error:
        raise file_error(path, problem, first_line + len(records)) from None
    return Cells.of(pa.array(records, pa.large_list(pa.large_string())), np.arange(len(records)) + first_line)


def without_brackets(text: str) -> str:
    """Lines that are all lists as Python, JSON or R prints them, as plain lines."""
    if not _IN_BRACKETS.fullmatch(text):
        return text
    text = re.sub(r"(?m)^[ \t]*[\[{]|[\]}][ \t]*$", "", text)
    return re.sub(r"(?m)(^|, ?)'([^'\"\n]*)'(?=,|$)", r'\1"\2"', text)


def read_cells(path: Path, separator: str | None) -> Cells:
    text, first_line = _read_text(path), 1
    if hint := _SEPARATOR_LINE.match(text):
        separator = separator or hint[1]
    if preamble := hint or _COMMENTS.match(text):
        text, first_line = text[preamble.end() :], 1 + preamble[0].count("\n")
    text = without_brackets(text.rstrip("\n").removesuffix("\n```"))
    expects_mark = bool({".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes})
    return split_lines(path, text, separator or find_item_separator(path, text, expects_mark), first_line)
