"""Weka's attribute-relation file format."""

from pathlib import Path

from fasttree.io._scan import Mark, Role
from fasttree.io.contents import Contents, check_width, file_error, quoted, read_text_bytes
from fasttree.io.dates import DatePattern
from fasttree.io.declared import Attribute, header_lines, read_rows

DEFAULT_DATES = "yyyy-MM-dd'T'HH:mm:ss"
_VALUES = (Mark.BARE, Mark.QUOTED)


def _declare(name: str, words: list[tuple[str, Mark]]) -> Attribute:
    """The attribute whose type is given by the words after its name."""
    if any(mark == Mark.UNCLOSED for _, mark in words):
        raise ValueError("a quote is not closed on its line.")
    if not words:
        raise ValueError("the attribute has no type.")
    kind, rest = words[0][0].lower(), [word for word, _ in words[1:]]
    if words[0][1] == Mark.OPEN:
        if words[-1][1] != Mark.CLOSE or any(mark not in _VALUES for _, mark in words[1:-1]):
            raise ValueError("the values must stand in one pair of braces.")
        if len(words) == 2:  # a sparse row could not take its first value
            return Attribute(name, Role.WORD)
        return Attribute(name, Role.LEVEL, list(dict.fromkeys(rest[:-1])))
    if kind.replace("(", "[").partition("[")[0] in ("numeric", "real", "integer"):  # a range may follow
        return Attribute(name, Role.NUMBER)
    if kind == "string":
        return Attribute(name, Role.WORD)
    if kind == "date":
        return Attribute(name, Role.WORD, dates=DatePattern.from_java(" ".join(rest) or DEFAULT_DATES))
    if kind == "relational":
        raise ValueError("relational attributes, which nest a table in a cell, are not supported. Flatten it first.")
    raise ValueError(
        f"{quoted(words[0][0])} is not a type: numeric, string, date or {{values}}. A name with spaces needs quotes."
    )


def read_arff(path: Path) -> Contents:
    data = read_text_bytes(path)
    attributes: list[Attribute] = []
    declaration: list[tuple[str, Mark]] = []
    for line, words, end in header_lines(path, data, is_c45=False):
        keyword = words[0][0].lower()
        if declaration and keyword in ("@attribute", "@data"):
            raise file_error(path, "the list of values has no closing brace.", line - 1, declaration[0][0])
        if declaration or (keyword == "@attribute" and len(words) > 1):
            declaration += words if declaration else words[1:]
            if len(declaration) > 1 and declaration[1][1] == Mark.OPEN and words[-1][1] in (*_VALUES, Mark.OPEN):
                continue  # a list of values may run over several lines
            try:
                attributes.append(_declare(declaration[0][0], declaration[1:]))
            except ValueError as error:
                raise file_error(path, str(error), line, declaration[0][0]) from None
            check_width(path, len(attributes), line)
            declaration = []
        elif keyword == "@data" and attributes and len(words) == 1:
            return read_rows(path, data, end, line + 1, attributes, is_c45=False)
        elif keyword != "@relation":
            expected = "@attribute with a name and a type" + ", or @data alone on its line" * bool(attributes)
            raise file_error(path, f"expected {expected}, but found {quoted(words[0][0])}.", line)
    raise file_error(path, "the file has no @data line.")
