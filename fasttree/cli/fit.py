"""`fasttree fit`."""

import time
from argparse import Namespace
from typing import Any

import fasttree
from fasttree.cli.output import check_output, tell
from fasttree.cli.pieces import connect, find_pieces, has_dask
from fasttree.cli.sizes import describe_size, measure_size
from fasttree.cli.training import prepare
from fasttree.io.parquet import Piece
from fasttree.io.table import is_table_name


def _pieces_to_learn(options: Namespace) -> list[Piece] | None:
    if options.learner not in (None, "mofn"):
        if options.scheduler is not None:
            raise ValueError(f"--scheduler works with the learner mofn, and not with {options.learner}.")
        return None
    return find_pieces(options.file, options.scheduler) if options.scheduler is not None or has_dask() else None


def _prepare(pieces: list[Piece] | None, options: Namespace) -> tuple[Any, Any, list[str]]:
    if pieces is None:
        return prepare(options.file, options)
    from fasttree.cli import spread_training

    return spread_training.prepare(options.file, pieces, options)


def run(options: Namespace) -> None:
    check_output(options.output, [options.file])
    if options.output is not None and is_table_name(options.output):
        raise ValueError(
            f"{options.output} is named like a table, but a model is JSON. Give -o a name like model.json."
        )
    pieces = _pieces_to_learn(options)
    with connect(options.scheduler):
        examples, estimator, notes = _prepare(pieces, options)
        start = time.perf_counter()
        model = examples.fit(estimator)
    notes.append(f"Learned {describe_size(measure_size(model))} in {time.perf_counter() - start:.2f} s.")
    if options.output is not None:
        fasttree.save(model, options.output)
        notes.append(f"Saved as {options.output}.")
    tell(*notes)
    print(fasttree.export_text(model))
