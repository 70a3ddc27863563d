"""C4.5's pair of files: the columns in `.names`, and the rows in `.data` or `.test`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fasttree.io._scan import Mark, Role
from fasttree.io.contents import Contents, FileError, check_width, file_error, is_gzipped, quoted, read_text_bytes
from fasttree.io.declared import Attribute, header_lines, read_rows

# Most of UCI's `.names` files are a description in numbered sections, and declare nothing.
_PROSE = re.compile(rb"^[ \t]*1\.\s+Title", re.MULTILINE)
_ADVICE = "If this file is only a description, move it away: the rows are then read without it."


def find_partner(path: Path, suffix: str) -> Path | None:
    """The file beside this one that has the other suffix, in either case and gzipped or not."""
    stem = (path.with_suffix("") if is_gzipped(path) else path).stem
    endings = [ending for plain in (suffix, suffix + ".gz") for ending in (plain, plain.upper())]
    return next((partner for ending in endings if (partner := path.with_name(stem + ending)).is_file()), None)


def find_header(path: Path) -> Path | None:
    names = find_partner(path, ".names")
    return None if names is None or _PROSE.search(read_text_bytes(names)) else names


def _entries(path: Path) -> Iterator[tuple[int, str | None, list[str]]]:
    """Each entry's line, its name if it has one, and its values. A line end closes one, but not after , or :."""
    name: str | None = None
    values: list[str] = []
    for line, words, _ in header_lines(path, read_text_bytes(path), is_c45=True):
        for word, mark in words:
            if mark == Mark.COLON:
                if name is not None or values:
                    raise file_error(path, f"the entry before {quoted(word)} lacks its full stop. {_ADVICE}", line)
                name = word
                continue
            values += [word] * bool(word)
            if mark != Mark.COMMA and values:
                yield line, name, values
                name, values = None, []
    if name is not None or values:
        raise file_error(path, f"the last entry is not finished. {_ADVICE}", line, name)


def _declare(name: str, values: list[str]) -> Attribute:
    if values == ["continuous"]:
        return Attribute(name, Role.NUMBER)
    if len(values) == 1 and re.fullmatch(r"ignore|label|discrete( \d+)?", values[0]):
        return Attribute(name, Role.WORD)
    return Attribute(name, Role.LEVEL, list(dict.fromkeys([values[0].removeprefix("[ordered]").strip(), *values[1:]])))


def _expected(path: Path, what: str, line: int | None) -> FileError:
    return file_error(path, f"expected {what}. {_ADVICE}", line)


def read_c45(header: Path, rows: Path) -> Contents:
    entries = _entries(header)
    first_line, name, classes = next(entries, (None, None, []))
    if name is not None or not classes:
        raise _expected(header, "the classes first, like 'yes, no.'", first_line)
    attributes: list[Attribute] = []
    dropped = set()
    for line, name, values in entries:
        if not name or values[0].startswith("="):
            raise _expected(header, "a column, like 'age: continuous.' or 'sex: female, male.'", line)
        attributes.append(_declare(name, values))
        check_width(header, len(attributes), line)
        if values in (["ignore"], ["label"]):
            dropped.add(name)
    names = [attribute.name for attribute in attributes]
    if len(classes) == 1 and classes[0] in names:  # C5.0's form: the first entry names the target among the columns
        target = classes[0]
    else:
        target = "class"
        while target in names:
            target += "_"
        attributes.append(_declare(target, classes))
    contents = read_rows(rows, read_text_bytes(rows), 0, 1, attributes, is_c45=True)
    inputs = [name for name in names if name != target and name not in dropped]
    return replace(contents, frame=contents.frame[[*inputs, target]])
