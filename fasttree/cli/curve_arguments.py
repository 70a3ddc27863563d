"""The arguments of `fasttree curve`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from fasttree.cli.learning_arguments import add_learning

_EXAMPLES = """examples:
  fasttree curve patients.csv --target risk
  fasttree curve patients.csv --rows 100000 --error 5% --plot curve.png
  fasttree curve large.parquet --progressive -o risk.json"""


def _file(text: str) -> Path:
    return Path(text).expanduser()


def rows(text: str) -> int:
    """argparse puts the names of these two in its messages."""
    number = float(text.replace(",", ""))
    if not (number >= 1 and number.is_integer()):
        raise ValueError(text)
    return int(number)


def error(text: str) -> float:
    number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= number < math.inf:
        raise ValueError(text)
    return number


def add_commands(add_command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    curve = add_command("curve", "measure how the error falls with more rows, and forecast it")
    curve.usage, curve.epilog = "%(prog)s FILE [--rows N] [--error E] [--plot FILE] [options]", _EXAMPLES
    add = curve.add_argument
    add("file", metavar="FILE", type=_file, help="a table, as for `fasttree fit`")
    text = "forecast the error with this many rows (default: 1, 2 and 10 times the file's)"
    add("--rows", metavar="N", type=rows, action="append", default=[], help=text)
    text = "forecast the rows needed for this error rate, such as 0.05 or 5%%, or for this RMSE"
    add("--error", metavar="E", type=error, action="append", default=[], help=text)
    add("--plot", metavar="FILE", type=_file, help="draw the curve in this PNG, SVG or PDF file")
    add("--progressive", action="store_true", help="double the sample only until the error stops falling")
    add("-o", "--output", metavar="MODEL", type=_file, help="with --progressive: save the last model")
    add_learning(curve)
