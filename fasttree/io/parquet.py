"""Apache Parquet: a file or a folder of files, whole or in pieces."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fasttree.io.arrays import needs_mask, to_pandas
from fasttree.io.contents import Contents, FileError, check_names, file_error, is_gzipped, unzip

PIECE_CELLS = 1 << 24  # smaller row groups of a file are read together


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:  # the last three: pandas' notes
        raise file_error(path, f"this is not a readable Parquet file: {error}") from None


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file."""

    path: Path
    groups: list[int]
    first_row: int  # in its file
    n_rows: int
    keys: dict[str, Any]  # the columns that its folders' names give, as in year=2024

    def read(self, is_unwanted: Callable[[str], bool], names: Collection[str] | None = None) -> Contents:
        with _reading(self.path):
            return _to_contents(self.path, self.read_table(is_unwanted, names), self.first_row)

    def read_table(self, is_unwanted: Callable[[str], bool], names: Collection[str] | None = None) -> pa.Table:
        table = _read(self.path, is_unwanted, self.groups, names)
        for name, value in self.keys.items():
            if name not in table.column_names and (names is None or name in names):
                table = table.append_column(name, pa.repeat(value, self.n_rows))
        return table


def _read(
    path: Path,
    is_unwanted: Callable[[str], bool],
    groups: list[int] | None = None,
    names: Collection[str] | None = None,
) -> pa.Table:
    source = pa.BufferReader(unzip(path, is_text=False)) if is_gzipped(path) else path
    with pq.ParquetFile(source) as file:
        schema = file.schema_arrow
        check_names(path, schema.names, None)
        wanted = [name for name in schema.names if names is None or name in names]
        nested = {name for name in wanted if pa.types.is_nested(schema.field(name).type)}
        for name in wanted:
            if name in nested and not is_unwanted(name):
                raise file_error(path, "lists and records in a cell are not supported. Ignore the column.", None, name)
        plain = [name for name in wanted if name not in nested] if nested or names is not None else None
        table = file.read(plain) if groups is None else file.read_row_groups(groups, plain, use_threads=names is None)
    for name in sorted(nested):  # unread, but still there to be named
        table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return table.replace_schema_metadata() if nested else table


def _to_contents(path: Path, table: pa.Table, first_row: int = 0) -> Contents:
    for position, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):  # through text, since Arrow's direct cast can miss the nearest float
            table = table.set_column(position, field.name, table[position].cast(pa.string()).cast(pa.float64()))
    frame = table.to_pandas(date_as_object=False)
    frame.columns = [str(name) for name in frame.columns]
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if needs_mask(cells) and name in frame:
            frame[name] = to_pandas(cells)
    return Contents(path, frame, first_row=first_row)


def _list_files(folder: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Each file and its keys, with part.2 before part.10. Names that start with . or _ are passed over."""
    import pyarrow.dataset as ds

    paths = [
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] in "._" and "=" not in part for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise file_error(folder, "the folder has no Parquet files.")
    paths.sort(key=lambda path: [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))])
    with _reading(folder):
        names = [path.as_posix() for path in paths]
        dataset = ds.dataset(names, format="parquet", partitioning="hive", partition_base_dir=folder.as_posix())
    keys = [ds.get_partition_keys(fragment.partition_expression) for fragment in dataset.get_fragments()]
    return [
        (path, {name: pa.scalar(value, dataset.schema.field(name).type) for name, value in found.items()})
        for path, found in zip(paths, keys, strict=True)
    ]


def list_pieces(path: Path) -> list[Piece]:
    """The pieces of a file or folder, in order. There is at least one."""
    path.stat()  # for Python's own error if there is no such file
    pieces, first_names = [], None
    for file, keys in _list_files(path.absolute()) if path.is_dir() else [(path.absolute(), {})]:
        with _reading(file):
            metadata = pq.read_metadata(file)
            names = {*metadata.schema.to_arrow_schema().names, *keys}
        first_names = first_names or names
        if odd := sorted(names ^ first_names):
            raise file_error(file, "some of the folder's files have this column, and some do not.", None, odd[0])
        groups: list[int] = []
        first_row = n_rows = 0
        for group in range(metadata.num_row_groups):
            if n_rows * len(names) >= PIECE_CELLS:
                pieces.append(Piece(file, groups, first_row, n_rows, keys))
                groups, first_row, n_rows = [], first_row + n_rows, 0
            groups.append(group)
            n_rows += metadata.row_group(group).num_rows
        pieces.append(Piece(file, groups, first_row, n_rows, keys))
    return [piece for piece in pieces if piece.n_rows] or pieces[:1]


def read_parquet(path: Path, is_unwanted: Callable[[str], bool]) -> Contents:
    if not path.is_dir():
        path.open("rb").close()  # for Python's own error if the file cannot be opened
        with _reading(path):
            return _to_contents(path, _read(path, is_unwanted))
    pieces = list_pieces(path)
    with _reading(path):
        tables = [piece.read_table(is_unwanted) for piece in pieces]
        return _to_contents(path, pa.concat_tables(tables, promote_options="permissive"))
