"""`fasttree predict`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import is_regressor

import fasttree
from fasttree.cli.applying import input_names, open_raw, read_inputs
from fasttree.cli.csv_output import as_cells, csv_pieces
from fasttree.cli.output import check_output, tell, write_result
from fasttree.cli.pieces import connect, find_pieces
from fasttree.data.schema import plain_label
from fasttree.io.contents import Contents
from fasttree.io.parquet import Piece
from fasttree.io.table import as_text, find_columns

MOST_NOTES = 10
MAX_PROBABILITIES = 2**20  # that are held at once

Predicted = tuple[list[str], list[Any], list[str]]  # the output's names and columns, and notes


def _predict(model: Any, inputs: Any, with_probabilities: bool) -> dict[str, Any]:
    """The output's columns. A float becomes the shortest text that reads back as the same float."""
    if is_regressor(model):
        return {"prediction": pa.array(model.predict(inputs))}
    labels = [str(plain_label(label)) for label in model.classes_]
    columns = {"prediction": as_cells(pa.array(labels)).take(model.classes_.searchsorted(model.predict(inputs)))}
    if with_probabilities:
        for label, column in zip(labels, model.predict_proba(inputs).T, strict=True):
            columns[f"probability_{label}"] = pa.array(column)
    return columns


def _predict_contents(contents: Contents, model: Any, options: Namespace) -> Iterator[Predicted]:
    """A block of rows at a time, since the probabilities of many classes can far outweigh the file."""
    inputs, id_names = read_inputs(contents, model), find_columns(contents, options.id)
    ids = [as_cells(as_text(contents.frame[name])) for name in id_names]
    step = max(MAX_PROBABILITIES // len(model.classes_) if options.probabilities else len(inputs), 1)
    for start in range(0, len(inputs), step):
        predictions = _predict(model, inputs.iloc[start : start + step], options.probabilities)
        names = [*id_names, *predictions]
        if len(set(names)) < len(names):
            raise ValueError("the output would have two columns of one name. Check --id.")
        yield names, [*(column[start : start + step] for column in ids), *predictions.values()], contents.notes


def _predict_piece(piece: Piece, model: Any, options: Namespace) -> Iterator[Predicted]:
    """Reads only the columns that are needed."""
    outline = replace(piece, groups=[], n_rows=0).read(lambda _: True)
    names, ids = input_names(outline, model.schema_), find_columns(outline, options.id)
    needed = {*ids, *(names[column] for column in model.tree_.used_columns().tolist())}
    contents = piece.read(lambda _: True, needed)
    find_columns(contents, needed)
    unread = np.broadcast_to(np.nan, piece.n_rows)
    columns = {name: contents.frame[name].array if name in needed else unread for name in outline.frame.columns}
    return _predict_contents(replace(contents, frame=pd.DataFrame(columns, copy=False)), model, options)


def _predict_whole_piece(piece: Piece, model: Any, options: Namespace) -> list[Predicted]:
    return list(_predict_piece(piece, model, options))


def _predict_pieces(pieces: list[Piece], model: Any, options: Namespace, client: Any) -> Iterator[Predicted]:
    if client is None:
        for piece in pieces:
            yield from _predict_piece(piece, model, options)
        return
    predict = partial(_predict_whole_piece, model=model, options=options)
    at_once = 2 * sum(client.nthreads().values())
    for start in range(0, len(pieces), at_once):
        for blocks in client.gather(client.map(predict, pieces[start : start + at_once], pure=False)):
            yield from blocks


def _as_csv(parts: Iterable[Predicted], notes: list[str]) -> Iterator[str]:
    for index, (names, columns, found) in enumerate(parts):
        yield from islice(csv_pieces(names, columns), 1 if index else 0, None)  # one header
        notes += found


def run(options: Namespace) -> None:
    check_output(options.output, [options.model, options.file])
    model = fasttree.load(options.model)
    if options.probabilities and is_regressor(model):
        raise ValueError(f"--probabilities needs a classifier, but {options.model} predicts numbers.")
    pieces, notes = find_pieces(options.file, options.scheduler), list[str]()
    with connect(options.scheduler) as client:
        if pieces is None:
            contents = open_raw(options.file, keeps_empty_rows=True)  # so that the output lines up with the input
            write_result(_as_csv(_predict_contents(contents, model, options), notes), options.output)
        else:
            write_result(_as_csv(_predict_pieces(pieces, model, options, client), notes), options.output)
    notes = list(dict.fromkeys(notes))
    if pieces is not None and len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"There are {len(notes) - MOST_NOTES:,} more notes on other pieces of the table."]
    tell(*notes)
