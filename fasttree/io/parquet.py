"""Apache Parquet."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fasttree.io.arrays import needs_mask, to_pandas
from fasttree.io.contents import Contents, FileError, check_names, file_error, is_gzipped, unzip


def _read(path: Path, is_unwanted: Callable[[str], bool]) -> pa.Table:
    source = pa.BufferReader(unzip(path, is_text=False)) if is_gzipped(path) else path
    with pq.ParquetFile(source) as file:
        schema = file.schema_arrow
        check_names(path, schema.names, None)
        nested = {field.name for field in schema if pa.types.is_nested(field.type)}
        for name in schema.names:
            if name in nested and not is_unwanted(name):
                raise file_error(path, "lists and records in a cell are not supported. Ignore the column.", None, name)
        table = file.read([name for name in schema.names if name not in nested] if nested else None)
    for name in sorted(nested):  # unread, but still there to be named
        table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return table.replace_schema_metadata() if nested else table


def read_parquet(path: Path, is_unwanted: Callable[[str], bool]) -> Contents:
    path.open("rb").close()  # for Python's own error if the file cannot be opened
    try:
        table = _read(path, is_unwanted)
        for position, field in enumerate(table.schema):
            if pa.types.is_decimal(field.type):  # through text, since Arrow's direct cast can miss the nearest float
                table = table.set_column(position, field.name, table[position].cast(pa.string()).cast(pa.float64()))
        frame = table.to_pandas(date_as_object=False)
    except (FileError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:  # the last three: pandas' notes
        raise file_error(path, f"this is not a readable Parquet file: {error}") from None
    frame.columns = [str(name) for name in frame.columns]
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if needs_mask(cells) and name in frame:
            frame[name] = to_pandas(cells)
    return Contents(path, frame)
