"""Whether a basket file has a header, and whether its lines are baskets or pairs of a transaction and an item."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fasttree.io.basket_cells import Cells
from fasttree.io.contents import FileError, file_error, quoted
from fasttree.io.labels import MISSING

LAYOUTS = ("baskets", "labelled", "pairs")
_NUMBERED = r"[ _.-]?(?:id|no\.?|nr|num|number|#)"
_ID_NAME = re.compile(
    rf"(?:transaction|trans|txn?|basket|order|invoice|receipt|bill|ticket|cart|session|visit)s?(?:{_NUMBERED})?|t?_?id"
    rf"|(?:customer|member|user)(?:{_NUMBERED})?",
    re.IGNORECASE,
)
_ITEM_NAME = re.compile(
    rf"(?:item|product|article|sku|stock)s?(?:{_NUMBERED}|[ _.-]?(?:name|code|description|list))?|description",
    re.IGNORECASE,
)
_PLACE_NAME = re.compile(r"(?:item|product|article|col(?:umn)?|v|x)[ _.-]?(\d+)", re.IGNORECASE)
_COUNT_NAME = re.compile(r"item\(s\)|count|size", re.IGNORECASE)
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "t", "f", "yes", "no", "y", "n", *map(str.lower, MISSING)}
LEAST_TELLING_ROWS = 4
MOST_TITLE_ROWS = 8


class TableError(FileError):
    """The file is a table with a column for each attribute or item, and not a list of baskets."""


def _names_places(names: list[str]) -> bool:
    """Like item1, item2, item3. Items may have such names too, but not without ever recurring."""
    found = [_PLACE_NAME.fullmatch(name) for name in names]
    numbers = [int(match[1]) for match in found if match]
    return len(numbers) == len(names) > 1 and numbers in (list(range(len(names))), list(range(1, len(names) + 1)))


def _recurs(cells: Cells) -> bool:
    """Whether a value of the first row is in any row below."""
    first = np.zeros(len(cells.spellings), bool)
    first[[code for code in cells.codes[: cells.starts[1]].tolist() if cells.spellings[code]]] = True
    return bool(first[cells.codes[cells.starts[1] :]].any())


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _names_pair(names: list[str]) -> bool:
    return any(map(_ID_NAME.fullmatch, names)) and any(map(_ITEM_NAME.fullmatch, names))


def without_titles(cells: Cells) -> Cells:
    """Titles can be told from baskets only above a header that is beyond doubt."""
    for row in range(min(len(cells), MOST_TITLE_ROWS)):
        names = [name for name in cells.row(row) if name]
        if _names_pair(names):
            return cells.take(np.arange(len(cells)) >= row)
        if len(names) > 2:
            break
    return cells


def has_header(path: Path, cells: Cells, is_layout_known: bool) -> bool:
    names = cells.row(0)
    filled = [name for name in names if name]
    if _names_pair(names):
        return True
    if len(cells) == 1 or not any(map(str.isalpha, "".join(names))):
        # pandas numbers the columns from 0, and pads the rows.
        counts_up = filled == list(map(str, range(len(filled)))) and len(filled) > 1
        if not (counts_up and len(cells) > 1 and (cells.widths == len(names)).all()):
            return False
        return not names[0] or not _recurs(cells)
    if _recurs(cells):
        return False
    if _names_places(filled) or _names_places(filled[1:]) or all(map(_ITEM_NAME.fullmatch, filled)):
        return True
    below = [cells.row(row)[0] for row in range(1, min(len(cells), 50))]
    if len(filled) == 2 and not _has_digit(filled[0]) and all(map(_has_digit, below)):
        return True
    if not is_layout_known and len(cells) > LEAST_TELLING_ROWS and (cells.widths == len(names)).all():
        # A table's columns each keep to their own few values.
        n_values = [len(np.unique(cells.column(column)[1:])) for column in range(min(len(names), 50))]
        body = np.unique(cells.codes[cells.starts[1] :]).tolist()
        are_flags = all(cells.spellings[code].lower() in _FLAGS for code in body)
        if are_flags or 2 * min(n_values) < len(cells):
            problem = (
                "this looks like a table's header, since none of its values recurs. Read a table with read_table, "
                "or else name the layout, or the columns of the transaction and the item."
            )
            raise TableError(str(file_error(path, problem, cells.lines[0])))
    return False


def find_pair_columns(path: Path, names: list[str], wanted: Sequence[str | int] | None) -> tuple[int, int]:
    """The positions of the transaction and the item."""
    keys = [name.casefold() for name in names]
    if wanted is not None:
        for name in wanted:
            if not (0 <= name < len(names) if isinstance(name, int) else name.strip().casefold() in keys):
                raise file_error(path, f"there is no column {quoted(name)}. The first row is {quoted(names)}.")
        first, second = (name if isinstance(name, int) else keys.index(name.strip().casefold()) for name in wanted)
        return first, second
    ids, items = ([i for i, name in enumerate(names) if form.fullmatch(name)] for form in (_ID_NAME, _ITEM_NAME))
    filled = [i for i, name in enumerate(names) if name]
    if len(filled) == 2:
        return (filled[1], filled[0]) if ids == filled[1:] or items == filled[:1] else (filled[0], filled[1])
    # A customer's lines may be one basket, or one for each date.
    if len(ids) == len(items) == 1 and not re.match("(?i)customer|member|user", names[ids[0]]):
        return ids[0], items[0]
    raise file_error(path, f"name the columns of the transaction and the item, out of {quoted(names)}.")


def _are_pairs(path: Path, cells: Cells) -> bool:
    """For lines of two values, without a header: are they a transaction and an item, or baskets of two items?"""
    first, second = cells.column(0), cells.column(1)
    ids = np.unique(first)
    if len(ids) == len(first):
        return False
    are_apart = not np.isin(second, ids).any()
    are_numbered = all(_has_digit(cells.spellings[code]) for code in ids[:1000].tolist())
    are_grouped = np.count_nonzero(np.diff(first)) + 1 == len(ids)
    if are_apart and are_numbered and (are_grouped or not _has_digit(cells.spellings[second[0]])):
        return True
    is_whole = all(cells.spellings[code].isdigit() for code in ids[:1000].tolist())
    if len(cells) > LEAST_TELLING_ROWS and (are_apart or is_whole):
        problem = (
            "each line has two values, which could be a transaction and an item, or a basket of two items. "
            "Name the layout: 'pairs' or 'baskets'."
        )
        raise file_error(path, problem)
    return False


def find_basket_layout(path: Path, cells: Cells, names: list[str] | None) -> str:
    """`cells` are the rows below the header, whose `names` are None if there is none."""
    if names is None:
        is_two_wide = (cells.widths >= 2).all() and (cells.count(np.array(cells.spellings, object) != "") <= 2).all()
        return "pairs" if is_two_wide and (cells.column(1) >= 0).any() and _are_pairs(path, cells) else "baskets"
    filled = [name for name in names if name]
    if _names_places(filled) or filled[0] == "0" or len(filled) == 1:
        return "baskets" if names[0] else "labelled"
    if _names_places(filled[1:]) or _COUNT_NAME.fullmatch(names[0]):
        return "labelled"
    if (cells.widths > len(names)).any() and len(np.unique(cells.column(0))) == len(cells):
        return "labelled"
    return "pairs" if len(filled) == 2 or any(map(_ITEM_NAME.fullmatch, names)) else "baskets"
