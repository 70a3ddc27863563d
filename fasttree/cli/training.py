"""From a file and the options to a learning problem, and a model of it."""

import gc
from argparse import Namespace
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.cli.learners import LEARNERS, Task, make_estimator
from fasttree.cli.output import count
from fasttree.io.contents import Contents, file_error, quoted
from fasttree.io.table import choose_columns, find_columns, name_key, open_table

MOST_NUMBERED_CLASSES = 20
MOST_COUNTED_VALUES = 100_000


def check_target(contents: Contents, target: pd.Series) -> None:
    if target.dtype.kind == "f" and np.isinf(target).any():
        row = contents.first_row + np.isinf(target).to_numpy(bool, na_value=False).argmax()
        raise file_error(contents.path, f"the target is infinite in row {row + 1:,}.", None, target.name)


@dataclass(frozen=True)
class Roles:
    """Columns, by the file's own names."""

    target: str
    ignored: list[str]
    categorical: list[str]


@dataclass(frozen=True)
class Examples:
    inputs: pd.DataFrame
    target: pd.Series
    weights: NDArray[np.float64] | None

    @classmethod
    def labelled(cls, contents: Contents, inputs: pd.DataFrame, target: pd.Series) -> Self:
        """The rows that have a target."""
        is_known = target.notna().to_numpy()
        if not is_known.any():
            problem = "the target has no values." if len(target) else "the file has no rows."
            raise file_error(contents.path, problem, None, target.name if len(target) else None)
        check_target(contents, target)
        examples = cls(inputs, target, contents.weights)
        if not is_known.all():
            contents.note(target.name, f"left out {count(int((~is_known).sum()), 'row')} with no target.")
            examples = examples.take(is_known)
        return examples

    def take(self, is_chosen: NDArray[np.bool_]) -> Self:
        weights = None if self.weights is None else self.weights[is_chosen]
        return type(self)(self.inputs[is_chosen], self.target[is_chosen], weights)

    def fit(self, estimator: Any) -> Any:
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        return estimator.fit(self.inputs, self.target, **weights)


def named_columns(contents: Contents, lists: list[str]) -> list[str]:
    """Commas part names, unless the whole is a column's name."""
    keys = set(map(name_key, contents.frame.columns))
    names = [name for text in lists for name in ([text] if name_key(text) in keys else text.split(",")) if name]
    return find_columns(contents, names)


def read_file(path: Path, options: Namespace, will_fit: bool = True) -> Contents:
    lists = options.ignore + options.categorical
    raw = {name_key(name) for text in lists for name in [text, *text.split(",")]}
    # Importing scikit-learn takes one core for about as long as reading a large file takes another.
    # It also makes many objects that stay, which the collector would go through again and again.
    gc.disable()
    try:
        with ThreadPoolExecutor(1) as pool:
            if will_fit:
                pool.submit(import_module, "sklearn.base")
            return open_table(path, lambda name: name_key(name) in raw)
    finally:
        gc.freeze()
        gc.enable()


def _choose_task(
    path: Path, target: pd.Series, n_rows: int, is_declared: bool, tasks: Collection[Task]
) -> tuple[Task, str]:
    """The task, and what the target holds, from its different values. Where they suit either task, `tasks` decides."""
    n_values, over = min(len(target), MOST_COUNTED_VALUES), "over " * (len(target) > MOST_COUNTED_VALUES)
    is_varied = bool(over) or n_values > max(n_rows / 2, 2)
    if target.dtype.kind in "mM":
        raise file_error(path, "the target holds dates or times. Name another with --target.", None, target.name)
    if target.dtype.kind in "iuf":
        numbers = np.asarray(target, np.float64)
        is_whole = (numbers == np.floor(numbers)).all()
        if not is_whole or is_varied or n_values > MOST_NUMBERED_CLASSES or Task.CLASSIFICATION not in tasks:
            return Task.REGRESSION, over + count(n_values, "different number")
    elif is_varied and n_values > MOST_NUMBERED_CLASSES and not is_declared:
        problem = (
            f"the target has {over}{n_values:,} values in {n_rows:,} rows, like an identifier. "
            "Name another with --target, or this one with --categorical."
        )
        raise file_error(path, problem, None, target.name)
    return Task.CLASSIFICATION, over + count(n_values, "class", "es")


def _check_task(path: Path, name: str, task: Task, held: str, tasks: Collection[Task], refusal: str) -> None:
    if task not in tasks:
        problem = f"the target has {held}, so this is {task}, {refusal}."
        if task is Task.REGRESSION:
            problem += f" Add --categorical {quoted(name)} to treat them as classes, or name another --target."
        raise file_error(path, problem, None, name)


def find_roles(contents: Contents, options: Namespace) -> Roles:
    ignored, categorical = (named_columns(contents, lists) for lists in (options.ignore, options.categorical))
    kept = contents.frame.columns.difference(ignored, sort=False)
    if len(kept) < 2:
        problem = f"a target and another column are needed, but there is {count(len(kept), 'column')}."
        raise file_error(contents.path, problem)
    name = kept[-1] if options.target is None else find_columns(contents, [options.target])[0]
    if name in ignored:
        raise ValueError(f"{quoted(name)} is the target, so it cannot be ignored.")
    return Roles(name, ignored, categorical)


def choose_estimator(
    contents: Contents, options: Namespace, roles: Roles, values: pd.Series, shape: tuple[int, int]
) -> Any:
    """From the target's different values and the shape of the inputs. It adds a note of which task this is."""
    path, name = contents.path, roles.target
    learner, asked = options.learner or next(iter(LEARNERS)), getattr(options, "task", None)
    tasks = list(LEARNERS[learner])
    if asked is not None and asked not in tasks:
        raise ValueError(f"the learner {learner} does not do {asked}.")
    task, held = _choose_task(path, values, shape[0], name in roles.categorical, [asked] if asked else tasks)
    _check_task(path, name, task, held, tasks, f"which the learner {learner} does not do")
    _check_task(path, name, task, held, [asked or task], f"and not {asked}")
    estimator = make_estimator(learner, task, options.parameters)
    if contents.weights is not None and "sample_weight" not in signature(estimator.fit).parameters:
        raise file_error(path, f"the rows have weights, which the learner {learner} cannot use.")
    rows = count(shape[0], "row" if contents.weights is None else "weighted row")
    contents.notes.append(
        f"{task.capitalize()} of {quoted(name)} ({held}) from {count(shape[1], 'column')} and {rows}."
    )
    return estimator


def prepare(path: Path, options: Namespace) -> tuple[Examples, Any, list[str]]:
    """A file's examples, the unfitted estimator for them, and notes that end with which task it is."""
    contents = read_file(path, options)
    roles = find_roles(contents, options)
    choose_columns(contents, roles.categorical, roles.ignored)
    examples = Examples.labelled(contents, contents.frame, contents.frame.pop(roles.target))
    estimator = choose_estimator(contents, options, roles, examples.target.drop_duplicates(), examples.inputs.shape)
    return examples, estimator, contents.notes
