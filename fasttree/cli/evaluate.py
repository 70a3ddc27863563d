"""`fasttree evaluate`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_regressor

import fasttree
from fasttree.cli.applying import input_names, open_raw, read_inputs
from fasttree.cli.learners import option_of
from fasttree.cli.output import count, tell
from fasttree.cli.scores import describe_scores
from fasttree.cli.sizes import describe_size, measure_size
from fasttree.cli.training import Examples, prepare
from fasttree.curves.observations import Observations
from fasttree.data.schema import Kind, plain_label
from fasttree.data.targets import read_numeric_targets, read_targets
from fasttree.io.cells import Expected
from fasttree.io.contents import Contents, file_error, quoted
from fasttree.io.table import find_columns, read_column
from fasttree.learners.progress import Progress

DEFAULT_FOLDS = 10


def _held_weights(observations: Observations, weights: NDArray[np.float64], n_folds: int) -> Iterator[NDArray[Any]]:
    """For each fold, the weight of each row that it holds out. The folds are the same on every run.

    A row of a table of counts is divided at random, as the rows that it stands for would be.
    """
    rng = np.random.default_rng(0)
    folds, counted = observations.deal(n_folds, rng), np.flatnonzero(observations.spans > 1)
    spans = observations.spans[counted]
    ends = rng.multinomial(spans, np.full(n_folds, 1 / n_folds)).cumsum(axis=1)
    parts = np.diff(np.rint(ends / spans[:, None] * weights[counted, None]), prepend=0)
    for fold in range(n_folds):
        held = weights * (folds == fold)
        held[counted] = parts[:, fold]
        yield held


def _cross_validate(examples: Examples, estimator: Any, n_folds: int | None, notes: list[str]) -> str:
    n_rows, is_numeric, given = len(examples.target), is_regressor(estimator), examples.weights
    y, weights = examples.target, np.ones(n_rows) if given is None else given
    targets = read_numeric_targets(y, given, n_rows) if is_numeric else read_targets(y, given, None, n_rows)
    observations = Observations.find(examples.inputs, targets)
    limit = int(observations.spans[observations.distinct.order].sum())
    n_folds = min(DEFAULT_FOLDS, limit) if n_folds is None else n_folds
    if not 2 <= n_folds <= limit:
        raise ValueError(f"--folds must be at least 2 and at most the rows without copies, {limit:,}, not {n_folds}.")
    if n_copies := n_rows - len(observations.sizes):
        notes.append(f"Copies of a row stay in its fold: {count(n_copies, 'row')} of {n_rows:,}.")
    results, sizes = [], []
    with Progress("Cross-validating", verbose=0) as progress:
        for fold, held in enumerate(_held_weights(observations, weights, n_folds)):
            if held.any():
                training = replace(examples, weights=None if given is None else weights - held)
                model = training.take(held < weights).fit(estimator)
                results.append((y[held > 0].to_numpy(), model.predict(examples.inputs[held > 0]), held[held > 0]))
                sizes.append(measure_size(model))
            progress.report((fold + 1) / n_folds)
    size = describe_size(pd.DataFrame(sizes).fillna(0).mean().to_dict())
    actual, predicted, held = map(np.concatenate, zip(*results, strict=True))
    scores = describe_scores(actual, predicted, held, is_numeric)
    return f"{n_folds}-fold cross-validation on {count(n_rows, 'row')}, with {size} on average\n\n{scores}"


def _find_target(contents: Contents, model: Any, given: str | None) -> str:
    """By default the last column that is not an input: a saved model does not name its target."""
    others = contents.frame.columns.difference(input_names(contents, model.schema_), sort=False)
    if given is None and not len(others):
        raise file_error(contents.path, "every column is an input of the model, so there is no target to score on.")
    name = others[-1] if given is None else find_columns(contents, [given])[0]
    if name not in others:
        raise ValueError(f"{quoted(name)} is an input of the model, so it cannot be the target.")
    return name


def _read_target(contents: Contents, name: str, model: Any) -> pd.Series:
    if is_regressor(model):
        return pd.Series(read_column(contents, name, Expected(Kind.NUMBER)), name=name)
    classes = [plain_label(label) for label in model.classes_]
    target = pd.Series(read_column(contents, name, Expected(Kind.CATEGORY, classes)), name=name)
    unseen = target.cat.categories[~target.cat.categories.isin(classes)]
    if 0 < len(unseen) == len(target.cat.categories):
        problem = f"no value is a class of the model, such as {quoted(classes[0])}. Name the target with --target."
        raise file_error(contents.path, problem, None, name)
    if len(unseen):
        contents.note(name, f"{count(len(unseen), 'class', 'es')} not seen in training, such as {quoted(unseen[0])}.")
    return target


def _score_on_file(model: Any, path: Path, target_name: str | None, notes: list[str]) -> str:
    contents = open_raw(path)
    name = _find_target(contents, model, target_name)
    target = _read_target(contents, name, model)
    examples = Examples.labelled(contents, read_inputs(contents, model), target)
    notes += contents.notes
    rows, size = count(len(examples.target), "row"), describe_size(measure_size(model))
    predicted = model.predict(examples.inputs)
    scores = describe_scores(examples.target.to_numpy(), predicted, examples.weights, is_regressor(model))
    return f"Test of {quoted(name)} on {rows}, with {size}\n\n{scores}"


def run(options: Namespace) -> None:
    if len(options.paths) == 2:
        learning = ("folds", "test", "ignore", "categorical", "learner", "task")
        given = [name for name in learning if getattr(options, name, None) not in (None, [])] + list(options.parameters)
        if given:
            raise ValueError(f"{option_of(given[0])} does not go with a saved model, which is scored as it is.")
        notes: list[str] = []
        report = _score_on_file(fasttree.load(options.paths[0]), options.paths[1], options.target, notes)
    else:
        examples, estimator, notes = prepare(options.paths[0], options)
        if options.test is None:
            report = _cross_validate(examples, estimator, options.folds, notes)
        else:
            report = _score_on_file(examples.fit(estimator), options.test, examples.target.name, notes)
    tell(*notes)
    print(report)
