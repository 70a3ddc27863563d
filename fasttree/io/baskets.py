"""`read_baskets`."""

import gc
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.io.basket_cells import Cells, read_cells, split_lines, without_brackets
from fasttree.io.basket_layout import LAYOUTS, find_basket_layout, find_pair_columns, has_header, without_titles
from fasttree.io.contents import file_error, quoted
from fasttree.io.labels import MISSING, learn_labels
from fasttree.model.node_tests import offsets_of

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:\.0+)?")


def _group_pairs(path: Path, cells: Cells, columns: tuple[int, int], names: list[str]) -> Cells:
    """A row for each transaction, in the order in which they first appear."""
    ids, items = (cells.column(column) for column in columns)
    if (is_long := cells.column(len(names)) >= 0).any():
        problem = f"the row has more than {len(names):,} values. An item that holds the separator needs quotes."
        raise file_error(path, problem, cells.lines[is_long.argmax()])
    is_unknown = np.array([text in MISSING or text in ("-", "--") for text in cells.spellings] + [True])[ids]
    if is_unknown.any():
        raise file_error(path, "the row has no transaction.", cells.lines[is_unknown.argmax()], columns[0] + 1)
    baskets = pd.factorize(ids)[0]
    order = np.argsort(baskets, kind="stable")
    lines = cells.lines[order[offsets_of(np.bincount(baskets))[:-1]]]
    order = order[items[order] >= 0]
    return Cells(cells.spellings, items[order], offsets_of(np.bincount(baskets[order], None, len(lines))), lines)


def _split_lone_cells(path: Path, cells: Cells) -> Cells:
    """Where each basket is one cell with a list in it, as a spreadsheet saves such a column, the lists' items."""
    if len(cells.codes) != len(cells) or (cells.widths != 1).any():
        return cells
    texts = [cells.spellings[code] for code in cells.codes.tolist()]
    text = without_brackets("\n".join(texts))
    separator = next((mark for mark in ";|," if mark in text), None)
    return cells if separator is None else split_lines(path, text, separator, int(cells.lines[0]))


def _label_items(path: Path, cells: Cells, notes: list[str]) -> NDArray[np.object_]:
    """Each spelling's item, or None. Items are whole numbers if all are written as such."""
    counts = np.bincount(cells.codes, None, len(cells.spellings))
    used = np.flatnonzero(counts)
    spellings, labels = [cells.spellings[code] for code in used.tolist()], np.full(len(counts), None)
    if all(_WHOLE.fullmatch(text) or text in MISSING for text in spellings):
        labels[used] = [None if text in MISSING else int(text.partition(".")[0]) for text in spellings]
    else:
        found = learn_labels(spellings, lambda: counts[used], lambda note: notes.append(f"{path}: {note}"))
        labels[used] = np.append(found.categories.to_numpy(object), [None])[found.codes]
    return labels


def _check_options(separator: Any, layout: Any, header: Any, columns: Any) -> None:
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n'):
        raise ValueError(f"separator must be one character, other than a quote or a line break, not {separator!r}.")
    if layout is not None and layout not in LAYOUTS:
        raise ValueError(f"layout must be one of {', '.join(map(repr, LAYOUTS))}, not {layout!r}.")
    if header is not None and not isinstance(header, bool):
        raise ValueError(f"header must be True, False or None, not {header!r}.")
    if columns is not None:
        are_two = isinstance(columns, list | tuple) and len(columns) == 2 and columns[0] != columns[1]
        if not (are_two and all(isinstance(name, str | int) for name in columns) and layout in (None, "pairs")):
            raise ValueError(f"columns must name a transaction and an item, for the layout 'pairs', not {columns!r}.")


def open_basket_file(
    path: Path, separator: str | None, layout: str | None, header: bool | None, columns: Sequence[str | int] | None
) -> tuple[list[list[Any]], list[str]]:
    """The baskets, and what the user should know of how they were read."""
    _check_options(separator, layout, header, columns)
    cells, notes = read_cells(path, separator), list[str]()
    if not len(cells):
        raise file_error(path, "the file has no baskets.")
    cells = cells if header is False else without_titles(cells)
    layout, names = "pairs" if columns else layout, cells.row(0)
    if header is None:
        header = any(isinstance(name, str) for name in columns or ()) or has_header(path, cells, layout is not None)
    if header:
        is_repeat = np.all([cells.column(i) == cells.column(i)[0] for i in range(min(len(names), 3))], axis=0)
        cells = cells.take(~is_repeat) if names[0] != "0" else cells.without_first_row()  # joined files repeat it
        if not len(cells):
            raise file_error(path, f"the file has no baskets, only the header {quoted(names)}.")
    layout = layout or find_basket_layout(path, cells, names if header else None)
    if layout == "pairs":
        cells = _group_pairs(path, cells, find_pair_columns(path, names, columns), names)
    elif layout == "labelled":
        cells = cells.without_first_column()
    if separator is None:
        cells = _split_lone_cells(path, cells)
    labels = _label_items(path, cells, notes)
    is_item = pd.notna(labels)
    cells = replace(cells, codes=cells.codes[is_item[cells.codes]], starts=offsets_of(cells.count(is_item)))
    if not len(cells.codes):
        raise file_error(path, "the file has no items.")
    items, was_collecting = labels.take(cells.codes).tolist(), gc.isenabled()
    gc.disable()  # the collector would go through the new lists again and again, for longer than they take to make
    try:
        return [items[start:stop] for start, stop in pairwise(cells.starts.tolist())], notes
    finally:
        if was_collecting:
            gc.enable()


def read_baskets(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    layout: str | None = None,
    header: bool | None = None,
    columns: Sequence[str | int] | None = None,
) -> list[list[Any]]:
    """Read a UTF-8 text file of baskets, gzipped or not, as a list of lists of items.

    Items are whole numbers if all are written as such, and otherwise text. Blank lines are skipped. What is left as
    None is judged from the file, and where the file is unclear, an error asks for it.

    Parameters
    ----------
    path : str or path
    separator : str, default=None
        The character between items. " " means any run of spaces and tabs.
    layout : {"baskets", "labelled", "pairs"}, default=None
        A line is a basket; a basket after its identifier; or a transaction and one of its items.
    header : bool, default=None
        Whether the first line names the columns.
    columns : pair of names or positions, default=None
        The transaction's column and the item's, for pairs.

    Raises
    ------
    ValueError
        For a fault in the file, with its line.
    """
    baskets, notes = open_basket_file(Path(path).expanduser(), separator, layout, header, columns)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return baskets
