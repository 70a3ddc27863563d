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
        if target.dtype.kind == "f" and np.isinf(target).any():
            problem = f"the target is infinite in row {np.isinf(target).to_numpy(bool, na_value=False).argmax() + 1:,}."
            raise file_error(contents.path, problem, None, target.name)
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


def _named_columns(contents: Contents, lists: list[str]) -> list[str]:
    """Commas part names, unless the whole is a column's name."""
    keys = set(map(name_key, contents.frame.columns))
    names = [name for text in lists for name in ([text] if name_key(text) in keys else text.split(",")) if name]
    return find_columns(contents, names)


def _read_file(path: Path, options: Namespace) -> Contents:
    lists = options.ignore + options.categorical
    raw = {name_key(name) for text in lists for name in [text, *text.split(",")]}
    # Importing scikit-learn takes one core for about as long as reading a large file takes another.
    # It also makes many objects that stay, which the collector would go through again and again.
    gc.disable()
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(import_module, "sklearn.base")
            return open_table(path, lambda name: name_key(name) in raw)
    finally:
        gc.freeze()
        gc.enable()


def _choose_task(path: Path, target: pd.Series, is_declared: bool, tasks: Collection[Task]) -> tuple[Task, str]:
    """The task, and what the target holds. Where its values suit either task, `tasks` decides."""
    values = target.unique()
    is_varied = len(values) > max(len(target) / 2, 2)
    if target.dtype.kind in "mM":
        raise file_error(path, "the target holds dates or times. Name another with --target.", None, target.name)
    if target.dtype.kind in "iuf":
        numbers = np.asarray(values, np.float64)
        is_whole = (numbers == np.floor(numbers)).all()
        if not is_whole or is_varied or len(values) > MOST_NUMBERED_CLASSES or Task.CLASSIFICATION not in tasks:
            return Task.REGRESSION, count(len(values), "different number")
    elif is_varied and len(values) > MOST_NUMBERED_CLASSES and not is_declared:
        problem = (
            f"the target has {len(values):,} values in {len(target):,} rows, like an identifier. "
            "Name another with --target, or this one with --categorical."
        )
        raise file_error(path, problem, None, target.name)
    return Task.CLASSIFICATION, count(len(values), "class", "es")


def _check_task(path: Path, name: str, task: Task, held: str, tasks: Collection[Task], refusal: str) -> None:
    if task not in tasks:
        problem = f"the target has {held}, so this is {task}, {refusal}."
        if task is Task.REGRESSION:
            problem += f" Add --categorical {quoted(name)} to treat them as classes, or name another --target."
        raise file_error(path, problem, None, name)


def prepare(path: Path, options: Namespace) -> tuple[Examples, Any, list[str]]:
    """A file's examples, the unfitted estimator for them, and notes that end with which task it is."""
    contents = _read_file(path, options)
    frame = contents.frame
    ignored, categorical = (_named_columns(contents, lists) for lists in (options.ignore, options.categorical))
    kept = frame.columns.difference(ignored, sort=False)
    if len(kept) < 2:
        raise file_error(path, f"a target and another column are needed, but there is {count(len(kept), 'column')}.")
    name = kept[-1] if options.target is None else find_columns(contents, [options.target])[0]
    if name in ignored:
        raise ValueError(f"{quoted(name)} is the target, so it cannot be ignored.")
    choose_columns(contents, categorical, ignored)
    examples = Examples.labelled(contents, frame, frame.pop(name))

    learner, asked = options.learner or next(iter(LEARNERS)), getattr(options, "task", None)
    tasks = list(LEARNERS[learner])
    if asked is not None and asked not in tasks:
        raise ValueError(f"the learner {learner} does not do {asked}.")
    task, held = _choose_task(path, examples.target, name in categorical, [asked] if asked else tasks)
    _check_task(path, name, task, held, tasks, f"which the learner {learner} does not do")
    _check_task(path, name, task, held, [asked or task], f"and not {asked}")
    estimator = make_estimator(learner, task, options.parameters)
    if examples.weights is not None and "sample_weight" not in signature(estimator.fit).parameters:
        raise file_error(path, f"the rows have weights, which the learner {learner} cannot use.")
    rows = count(len(examples.target), "row" if examples.weights is None else "weighted row")
    contents.notes.append(
        f"{task.capitalize()} of {quoted(name)} ({held}) from {count(frame.shape[1], 'column')} and {rows}."
    )
    return examples, estimator, contents.notes
