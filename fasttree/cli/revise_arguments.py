"""The arguments of `fasttree revise`."""

import argparse
from collections.abc import Callable
from pathlib import Path


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _share(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a share from 0 to 1, or none, not {text!r}") from None


def add_commands(add_command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    parser = add_command("revise", "change an expert's rules to fit a file, and print the changes and the new rules")
    parser.epilog = "examples:\n  fasttree revise rules.txt patients.csv --target risk -o revised.json"
    parser.add_argument("rules", metavar="RULES", type=_path, help="a text file, as `show --format rules` prints")
    parser.add_argument("file", metavar="FILE", type=_path, help="a table, in any format that `fit` reads")
    parser.add_argument("-o", "--output", metavar="MODEL", type=_path, help="save the model in this JSON file")
    parser.add_argument("--target", metavar="NAME", help="the column of classes (default: the last)")
    for option, purpose in [("--ignore", "to leave out"), ("--categorical", "to read as categories")]:
        parser.add_argument(option, metavar="NAMES", action="append", default=[], help=f"columns {purpose}")
    parser.add_argument("--max-changes", metavar="N", type=int, help="stop after this many changes")
    text = "the share of its recall that a class may lose, or none (default: %(default)s)"
    parser.add_argument("--max-recall-loss", metavar="X", type=_share, default=0.05, help=text)
    parser.add_argument("--no-prune", action="store_true", help="fit every row, even if it looks like noise")
    parser.set_defaults(learner=None, task="classification")
