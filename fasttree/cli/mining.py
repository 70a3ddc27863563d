"""What the mining commands share: their input, their settings and the wording of their errors."""

import re
from argparse import Namespace
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fasttree.cli.mining_arguments import SETTING
from fasttree.cli.training import named_columns, read_file
from fasttree.io.basket_layout import TableError
from fasttree.io.baskets import open_basket_file
from fasttree.io.contents import Contents, FileError, file_error, quoted
from fasttree.io.table import choose_columns
from fasttree.mining.table_items import NumericColumnError

_TABLE_SUFFIXES = {".arff", ".parquet", ".pq", ".names", ".data", ".test"}
_PARAMETER = re.compile(r"'[^']*'|\b((?:min|max|n|support|score|antecedent|consequent)_[a-z_]+)(=?)")


def settings_of(options: Namespace) -> dict[str, Any]:
    return {key.removeprefix(SETTING): value for key, value in vars(options).items() if key.startswith(SETTING)}


def match_names(lists: list[str], labels: Collection[Hashable]) -> list[Hashable]:
    """The labels that options name, of whatever type. Commas part names, unless the whole is a label."""
    label_of = {str(label): label for label in labels}
    names = [name.strip() for text in lists for name in ([text] if text in label_of else text.split(","))]
    return [label_of.get(name, name) for name in names if name]


@contextmanager
def in_shell_words(options: Namespace) -> Iterator[None]:
    """Errors name options, and not parameters."""
    try:
        yield
    except NumericColumnError as error:
        problem = f"values such as {error.example} are not items. Use --bins, or name it in --categorical or --ignore."
        raise file_error(options.file, problem, None, str(error.name)) from None
    except FileError:
        raise
    except ValueError as error:
        text = _PARAMETER.sub(lambda m: f"--{m[1].replace('_', '-')}{' ' * len(m[2])}" if m[1] else m[0], str(error))
        raise ValueError(text.replace("class_order", "--order")) from None


def open_mined_table(options: Namespace) -> Contents:
    contents = read_file(options.file, options, will_fit=False)
    if contents.weights is not None:
        raise file_error(options.file, f"the rows have weights, which `fasttree {options.command}` cannot use.")
    choose_columns(contents, *(named_columns(contents, lists) for lists in (options.categorical, options.ignore)))
    if contents.frame.empty:
        raise file_error(options.file, f"there are no {'columns' if len(contents.frame) else 'rows'} to mine.")
    return contents


def _bin_numbers(frame: pd.DataFrame, n_bins: int) -> None:
    if n_bins < 2:
        raise ValueError(f"--bins must be at least 2, not {n_bins}.")
    for name, series in frame.items():
        if series.dtype.kind in "iufmM" and not set(series.dropna().unique()) <= {0, 1}:
            is_varied = series.nunique() > n_bins
            frame[name] = pd.qcut(series, n_bins, duplicates="drop") if is_varied else series.astype("category")


def read_mined_file(options: Namespace) -> tuple[Any, list[str]]:
    """Lists of items or a frame, and notes on how the file was read."""
    for_tables = options.ignore or options.categorical or options.bins is not None
    for_baskets = options.separator or options.columns or options.header is not None
    is_table = options.layout == "table" or (
        options.layout is None
        and (for_tables or _TABLE_SUFFIXES & {suffix.lower() for suffix in options.file.suffixes})
    )
    if for_baskets if is_table else for_tables:
        raise ValueError(
            "--ignore, --categorical and --bins are for tables, and --separator, --header and --columns for baskets."
        )
    if not is_table:
        separator = "\t" if options.separator == r"\t" else options.separator
        try:
            return open_basket_file(options.file, separator, options.layout, options.header, options.columns)
        except TableError:
            pass
    contents = open_mined_table(options)
    if options.bins is not None:
        _bin_numbers(contents.frame, options.bins)
    names = ", ".join(map(quoted, contents.frame.columns[:3])) + ", ..." * (contents.frame.shape[1] > 3)
    return contents.frame, [*contents.notes, f"Read as a table, with the columns {names}"]


def absent_values(options: Namespace) -> list[Hashable]:
    """Both as text and as whole numbers, since the file decides which its items are."""
    names = match_names(options.absent, ())
    return [*names, *(int(str(name)) for name in names if re.fullmatch(r"-?[0-9]+", str(name)))]
