"""The commands' arguments and help."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from fasttree.cli import curve_arguments, mining_arguments, revise_arguments
from fasttree.cli.learning_arguments import PARAMETER, add_learning
from fasttree.cli.output import tell

FORMATS = ("text", "rules", "sql", "python", "graphviz", "html")
_FILE_HELP = "a CSV, TSV, Parquet, ARFF or C4.5 file, gzipped or not, or a folder of Parquet files"
_MODEL_HELP = "a model that `fasttree fit -o` or fasttree.save wrote"
_EXAMPLES = {
    "fit": [
        "patients.csv",
        "patients.csv --target risk --ignore patient_id -o risk.json",
        "patients.csv --categorical ward --max-depth 3 --class-weight balanced",
    ],
    "predict": ["risk.json new.csv", "risk.json new.csv --id patient_id --probabilities -o predictions.csv"],
    "evaluate": ["patients.csv --target risk --folds 5", "patients.csv --test new.csv", "risk.json new.csv"],
    "show": ["risk.json", "risk.json --format sql --dialect duckdb", "risk.json --format html -o risk.html"],
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        tell(f"fasttree: error: {message}. See `{self.prog} --help`.")
        self.exit(2)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _examples(*lines: str) -> str:
    return "examples:" + "".join(f"\n  fasttree {line}" for line in lines)


def _build_parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(
        prog="fasttree",
        description="Learn small, readable models from large tables.",
        epilog=_examples("fit patients.csv -o risk.json", "predict risk.json new.csv", "fit --help"),
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add_command(name: str, purpose: str) -> argparse.ArgumentParser:
        examples = _examples(*(f"{name} {line}" for line in _EXAMPLES[name])) if name in _EXAMPLES else None
        return commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", epilog=examples
        )

    fit = add_command("fit", "learn a model from a file, and print it")
    fit.usage = "%(prog)s FILE [--target NAME] [--learner NAME] [-o MODEL] [options]"
    fit.add_argument("file", metavar="FILE", type=_path, help=_FILE_HELP)
    fit.add_argument("-o", "--output", metavar="MODEL", type=_path, help="save the model in this JSON file")
    add_learning(fit)

    predict = add_command("predict", "write a model's prediction for each row of a file, as CSV")
    predict.add_argument("model", metavar="MODEL", type=_path, help=_MODEL_HELP)
    predict.add_argument("file", metavar="FILE", type=_path, help=_FILE_HELP)
    predict.add_argument("--id", metavar="NAME", action="append", default=[], help="copy this column to the output")
    predict.add_argument("--probabilities", action="store_true", help="add each class's probability")

    for command in (fit, predict):
        command.add_argument(
            "--scheduler", metavar="ADDRESS", help="work on a Dask cluster that can read the Parquet FILE"
        )

    evaluate = add_command("evaluate", "score a learner by cross-validation or on a test file, or score a saved model")
    evaluate.usage = "%(prog)s FILE [--folds K | --test FILE] [options]\n       %(prog)s MODEL FILE [--target NAME]"
    evaluate.add_argument("paths", metavar="FILE", type=_path, nargs="+", help=_FILE_HELP)
    held_out = evaluate.add_mutually_exclusive_group()
    held_out.add_argument("--folds", metavar="K", type=int, help="the folds of cross-validation (default: 10)")
    held_out.add_argument("--test", metavar="FILE", type=_path, help="fit on all of FILE, and score on this file")
    add_learning(evaluate)

    show = add_command("show", "print a saved model as text, rules, code or a drawing")
    show.add_argument("model", metavar="MODEL", type=_path, help=_MODEL_HELP)
    show.add_argument("--format", choices=FORMATS, default=FORMATS[0], help="default: text")
    show.add_argument("--dialect", help="for sql: sqlite (the default), duckdb or postgresql")
    for command in (predict, show):
        command.add_argument("-o", "--output", metavar="FILE", type=_path, help="write here, not to standard output")

    for module in (revise_arguments, curve_arguments, mining_arguments):
        module.add_commands(add_command)

    add_command("demo", "learn, print and time a tree on generated data")
    return parser, commands.choices


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options, with the learner's in the dict `parameters`."""
    parser, commands = _build_parsers()
    options, extra = parser.parse_known_args(arguments)
    if options.command == "evaluate":
        # argparse takes the paths from one run of arguments only.
        while extra and not extra[0].startswith("-"):
            options.paths.append(_path(extra.pop(0)))
        extra += map(str, options.paths[2:])
    if extra:
        commands[options.command].error(f"unrecognized arguments: {' '.join(extra)}")
    given = vars(options).items()
    options.parameters = {key.removeprefix(PARAMETER): value for key, value in given if key.startswith(PARAMETER)}
    return options
