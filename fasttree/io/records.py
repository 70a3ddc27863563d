"""Delimited text a record at a time. This is slow, and is for a file's head, for its faults and for untidy files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fasttree.io.contents import LINE, MOST_COLUMNS, MOST_LINE_BYTES, Bytes, file_error, line_at

_QUOTED = rb'"(?:[^"]++|"")*+"'
_QUOTED_ON_A_LINE = rb'"(?:[^"\r\n]++|"")*+"'


@dataclass(frozen=True)
class Record:
    start: int
    end: int  # past its line end
    text: bytes
    is_broken: bool  # whether a quote in it is not properly closed; the record is then just one line


class Dialect:
    def __init__(self, separator: str, kept_width: int = 0) -> None:
        """A line of just `kept_width` empty cells is a record. Other lines without values are not."""
        self.separator, self.keeps_empty_rows = separator, kept_width > 1
        mark = re.escape(separator.encode())
        rest = rb"[^%b\r\n]*+" % mark
        field = rb' *+%b *+(?![^%b\r\n])| *+%b%b|(?! *")%b' % (_QUOTED, mark, _QUOTED_ON_A_LINE, rest, rest)
        self._record = re.compile(rb'([^"\r\n]*+|(?>%b)(?:%b(?>%b))*+)(?:\r\n?|\n|\Z)' % (field, mark, field))
        self._field = re.compile(rb"%b *+(%b)" % (mark, field))
        empty = rb' *+(?:"")? *+'
        kept = b"" if kept_width < 2 else rb"(?!(?:%b%b){%d}%b(?![^\r\n]))" % (empty, mark, kept_width - 1, empty)
        self._blank = re.compile(rb"%b(?:(?:%b%b)++%b|[ \t\x1a]*+)" % (kept, empty, mark, empty))

    def records(self, data: Bytes, start: int = 0) -> Iterator[Record]:
        while start < len(data):
            whole = self._record.match(data, start)
            found = whole or LINE.match(data, start)
            assert found is not None
            if not self._blank.fullmatch(found[1]):
                yield Record(start, found.end(), found[1], whole is None)
            start = found.end()

    def fields(self, record: Record) -> list[bytes]:
        """As they are written, but for spaces before a quote. Past the limit on columns, the rest is one field."""
        if record.is_broken or b'"' not in record.text:
            return record.text.split(self.separator.encode(), MOST_COLUMNS)
        return self._field.findall(self.separator.encode() + record.text)

    def cells(self, record: Record) -> list[str]:
        texts = (field.decode(errors="replace").strip() for field in self.fields(record))
        return [text[1:-1].replace('""', '"').strip() if text[:1] == text[-1:] == '"' else text for text in texts]

    def without_blank_lines(self, rows: bytes) -> bytes:
        """Drops lines of spaces and separators quickly. No value may hold a line break."""
        return re.sub(rb"\n%b(?![^\r\n])" % self._blank.pattern, b"", b"\n" + rows)

    def tidy_rows(self, path: Path, data: Bytes, start: int, names: list[str]) -> bytes:
        """The rows as pyarrow can read them, or an error for the first that has a fault."""
        rows = []
        for record in self.records(data, start):
            fields = self.fields(record)
            column = None
            if record.is_broken:
                opened = [i for i, field in enumerate(fields) if field.lstrip()[:1] == b'"' and field.count(b'"') % 2]
                column = names[min(opened[-1], len(names) - 1)] if opened else None
                problem = 'a quote is not closed. Inside a quoted value, write a quote as "".'
            elif len(fields) < len(names):
                column = names[len(fields)]
                problem = f"the row ends before this column, with {len(fields):,} of {len(names):,} values."
            elif any(field.strip() for field in fields[len(names) :]):
                problem = (
                    f"the row has {len(fields):,} values, but the table has {len(names):,} columns. "
                    f"A value that holds {self.separator!r} needs quotes."
                )
            elif len(record.text) > MOST_LINE_BYTES:
                problem = f"the row is longer than {MOST_LINE_BYTES >> 20} MiB, which is the limit."
            else:
                rows.append(self.separator.encode().join(fields[: len(names)]))
                continue
            raise file_error(path, problem, line_at(data, record.start), column or min(len(fields), len(names) + 1))
        return b"\n".join([*rows, b""])


def spaces_to_tabs(data: Bytes) -> bytes:
    """Columns that are parted by runs of spaces, as tab-separated ones on the same lines."""
    pattern = re.compile(rb"(%b)|(?<![^\r\n]) ++| ++(?![^\r\n])|( ++)" % _QUOTED_ON_A_LINE)
    return pattern.sub(lambda found: found[1] or (b"\t" if found[2] else b""), data)
