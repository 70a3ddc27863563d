"""A file read as a fitted model knows its columns, so that a value means what it did in training."""

from pathlib import Path
from typing import Any

import pandas as pd

from fasttree.cli.output import count
from fasttree.data.schema import Kind, Schema
from fasttree.io.cells import Expected
from fasttree.io.contents import Contents, file_error, quoted
from fasttree.io.table import find_columns, open_table, read_column


def open_raw(path: Path, keeps_empty_rows: bool = False) -> Contents:
    """A file with nothing guessed about its columns."""
    contents = open_table(path, lambda _: True, keeps_empty_rows)
    if not len(contents.frame):
        raise file_error(path, "the file has no rows.")
    return contents


def input_names(contents: Contents, schema: Schema) -> list[str]:
    """The file's columns that stand for the model's. A model that has no names takes the first ones."""
    if schema.names is not None:
        return find_columns(contents, map(str, schema.names))
    if not 0 <= contents.frame.shape[1] - schema.n_columns <= 1:
        problem = (
            f"the model has no column names, so the file must have its {count(schema.n_columns, 'column')} in order, "
            f"and at most a target after them. It has {contents.frame.shape[1]:,}."
        )
        raise file_error(contents.path, problem)
    return list(contents.frame.columns[: schema.n_columns])


def _read_categories(contents: Contents, name: str, schema: Schema, column: int) -> Any:
    categories = schema.categories[column]
    found = read_column(contents, name, Expected(Kind.CATEGORY, categories.labels))
    labels = set(categories.labels)
    unseen = [label for label in found.categories if label not in labels]
    if unseen and not categories.has_rare:
        contents.note(
            name,
            f"{count(len(unseen), 'value')} not seen in training, such as {quoted(unseen[0])}, counted as missing.",
        )
    return found.set_categories([label for label in found.categories if label in labels])


def read_inputs(contents: Contents, model: Any) -> pd.DataFrame:
    """The columns that the model never looks at must be there, but may hold anything."""
    schema = model.schema_
    names = input_names(contents, schema)
    columns = [contents.frame[name].array for name in names]
    for column in model.tree_.used_columns().tolist():
        if schema.kind(column) is Kind.CATEGORY:
            columns[column] = _read_categories(contents, names[column], schema, column)
        else:
            columns[column] = read_column(contents, names[column], Expected(schema.kind(column)))
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return frame if schema.names is None else frame.set_axis(pd.Index(schema.names, tupleize_cols=False), axis=1)
