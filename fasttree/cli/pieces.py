"""When a Parquet table is read in pieces, and the cluster that reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from fasttree.io.parquet import Piece, list_pieces
from fasttree.io.table import is_plain_parquet

MOST_WHOLE_CELLS = 100_000_000
CONNECTION_SECONDS = 10


def has_dask() -> bool:
    return find_spec("dask") is not None


def find_pieces(path: Path, scheduler: str | None) -> list[Piece] | None:
    """None if the table is better read whole."""
    if not is_plain_parquet(path):
        if scheduler is not None:
            raise ValueError(f"--scheduler needs a Parquet file or folder that the workers can read, not {path}.")
        return None
    pieces = list_pieces(path)
    n_cells = sum(piece.n_rows for piece in pieces) * pq.read_metadata(pieces[0].path).num_columns
    return pieces if n_cells > (MOST_WHOLE_CELLS if scheduler is None else 0) else None


@contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """A client that Dask uses by default, or None."""
    if scheduler is None:
        yield None
        return
    if not find_spec("distributed"):
        raise ValueError("--scheduler needs Dask. Install fasttree with its dask extra.")
    from distributed import Client

    with Client(scheduler, timeout=CONNECTION_SECONDS) as client:
        if not client.nthreads():
            raise ValueError(f"the scheduler at {scheduler} has no workers.")
        yield client
