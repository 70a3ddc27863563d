"""A learning problem from the pieces of a Parquet table, which Dask reads as it needs them."""

from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from dask.delayed import Delayed

import fasttree.dask
from fasttree.cli.output import count
from fasttree.cli.training import MOST_COUNTED_VALUES, Roles, check_target, choose_estimator, find_roles
from fasttree.dask.partitions import Partitions
from fasttree.dask.rounds import Rounds, task
from fasttree.io.contents import Contents, file_error
from fasttree.io.parquet import Piece
from fasttree.io.table import choose_columns, find_columns


def _read(piece: Piece, names: list[str], roles: Roles, drops_rows: bool) -> Contents:
    """Some columns, as the shell reads them from a whole file."""
    wanted = list(dict.fromkeys(names + [roles.target] * drops_rows))
    contents = piece.read(lambda _: False, set(wanted))
    choose_columns(contents, [name for name in find_columns(contents, wanted) if name in roles.categorical], [])
    frame = contents.frame[contents.frame[roles.target].notna()] if drops_rows else contents.frame
    return replace(contents, frame=frame[names])


def _read_frame(piece: Piece, names: list[str], roles: Roles, drops_rows: bool) -> pd.DataFrame:
    return _read(piece, names, roles, drops_rows).frame


def _read_target(piece: Piece, roles: Roles) -> pd.Series:
    return _read(piece, [roles.target], roles, drops_rows=True).frame[roles.target]


def _glance_at_target(piece: Piece, roles: Roles) -> tuple[int, pd.Series]:
    """The rows that have a target, and some of its different values."""
    contents = _read(piece, [roles.target], roles, drops_rows=False)
    check_target(contents, contents.frame[roles.target])
    known = contents.frame[roles.target].dropna()
    return len(known), known.drop_duplicates().iloc[: MOST_COUNTED_VALUES + 1].copy()


@dataclass(frozen=True)
class SpreadExamples:
    inputs: Partitions
    target: Partitions

    def fit(self, estimator: Any) -> Any:
        spread = getattr(fasttree.dask, f"Dask{type(estimator).__name__}")(**estimator.get_params())
        return spread.fit(self.inputs, self.target).to_local()


def prepare(path: Path, pieces: list[Piece], options: Namespace) -> tuple[SpreadExamples, Any, list[str]]:
    """As training.prepare."""
    outline = replace(replace(pieces[0], groups=[], n_rows=0).read(lambda _: True), path=path)
    roles = find_roles(outline, options)
    names = [name for name in outline.frame.columns if name != roles.target and name not in roles.ignored]
    with Rounds(None) as rounds:
        lengths, values = zip(*rounds.run(task(_glance_at_target, piece=p, roles=roles) for p in pieces), strict=True)
    if not any(lengths):
        raise file_error(path, "the target has no values.", None, roles.target)
    if n_left_out := sum(piece.n_rows for piece in pieces) - sum(lengths):
        outline.note(roles.target, f"left out {count(n_left_out, 'row')} with no target.")
    distinct = pd.concat([part for part in values if len(part)]).drop_duplicates()
    estimator = choose_estimator(outline, options, roles, distinct, (sum(lengths), len(names)))

    @cache
    def read(columns: tuple[int, ...] | None) -> list[Delayed]:
        chosen = names if columns is None else [names[column] for column in columns]
        return [
            task(_read_frame, piece=piece, names=chosen, roles=roles, drops_rows=n_rows < piece.n_rows)
            for piece, n_rows in zip(pieces, lengths, strict=True)
        ]

    empty = _read_frame(replace(pieces[0], groups=[], n_rows=0), names, roles, False)
    targets = [task(_read_target, piece=piece, roles=roles) for piece in pieces]
    inputs, target = Partitions(empty, read, lengths, True), Partitions(distinct[:0], lambda _: targets, lengths, False)
    return SpreadExamples(inputs, target), estimator, outline.notes
