"""The arguments of each command that fits a learner to a file."""

import argparse
import ast
from functools import cache
from typing import Any

from fasttree.cli.learners import LEARNERS, Task, all_parameters, option_of

PARAMETER = "parameter:"  # the start of a learner's parameter's name among the options


def _value(text: str) -> Any:
    """A number, none, true, false or a dict, and otherwise the text itself."""
    try:
        return ast.literal_eval(text.title() if text.isalpha() else text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _describe(defaults: dict[str, Any]) -> str:
    learners: dict[str, list[str]] = {}
    for learner, default in defaults.items():
        learners.setdefault(str(default).lower(), []).append(learner)
    if len(learners) == 1 and len(defaults) in (1, len(LEARNERS)):
        return next(iter(learners))
    return "; ".join(f"{default} for {', '.join(names)}" for default, names in learners.items())


@cache
def _grouped_parameters() -> dict[str, dict[str, dict[str, Any]]]:
    """By heading and then parameter, its default in each learner that has it."""
    every, several = "parameters of every learner, with their defaults", "parameters of several learners"
    groups: dict[str, dict[str, dict[str, Any]]] = {every: {}, several: {}}
    for name, defaults in all_parameters().items():
        shared = every if len(defaults) == len(LEARNERS) else several
        groups.setdefault(shared if len(defaults) > 1 else f"{next(iter(defaults))} only", {})[name] = defaults
    return groups


def add_learning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="NAME", help="the column to predict (default: the last)")
    for option, purpose in [("--ignore", "to leave out"), ("--categorical", "to read as categories, the target too")]:
        text = f"columns {purpose}: repeat the option, or put commas between them"
        parser.add_argument(option, metavar="NAMES", action="append", default=[], help=text)
    by_task = [f"for {task}: {', '.join(name for name in LEARNERS if task in LEARNERS[name]) or '-'}" for task in Task]
    text = f"{'; '.join(by_task)} (default: {next(iter(LEARNERS))})"
    parser.add_argument("--learner", choices=LEARNERS, metavar="NAME", help=text)
    text = "classification or regression (default: by the target's values)"
    parser.add_argument("--task", choices=[task.value for task in Task], metavar="TASK", help=text)
    for heading, parameters in _grouped_parameters().items():
        group = parser.add_argument_group(heading)
        for name, defaults in parameters.items():
            is_flag = all(isinstance(default, bool) for default in defaults.values())
            form: Any = {"action": argparse.BooleanOptionalAction} if is_flag else {"type": _value, "metavar": "X"}
            text = _describe(defaults)
            group.add_argument(option_of(name), dest=PARAMETER + name, default=argparse.SUPPRESS, help=text, **form)
