"""`fasttree predict`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import is_regressor

import fasttree
from fasttree.cli.applying import open_raw, read_inputs
from fasttree.cli.output import check_output, tell, write_result
from fasttree.data.schema import plain_label
from fasttree.io.table import as_text, find_columns

ROWS_A_PIECE = 2**16


def _as_cells(text: Any) -> Any:
    """Text as CSV cells. An apostrophe stops a spreadsheet from running one as a formula; numbers need none."""
    text = pc.fill_null(text.cast(pa.string()), "")
    is_formula = pc.and_not(
        pc.match_substring_regex(text, r"^(?:\s*[=+@-]|[\t\r])"),
        pc.match_substring_regex(text, r"^\s*[+-](?:\d*\.?\d+(?:[eE][+-]?\d+)?)?$"),
    )
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), in_quotes, text)


def _csv_pieces(names: list[str], columns: list[Any]) -> Iterator[str]:
    yield ",".join(_as_cells(pa.array(names)).to_pylist()) + "\n"
    for start in range(0, len(columns[0]), ROWS_A_PIECE):
        cells = [column[start : start + ROWS_A_PIECE].cast(pa.string()) for column in columns]
        yield "".join((line or '""') + "\n" for line in pc.binary_join_element_wise(*cells, ",").to_pylist())


def _predict(model: Any, inputs: Any, with_probabilities: bool) -> dict[str, Any]:
    """The output's columns. A float becomes the shortest text that reads back as the same float."""
    if is_regressor(model):
        return {"prediction": pa.array(model.predict(inputs))}
    labels = [str(plain_label(label)) for label in model.classes_]
    columns = {"prediction": _as_cells(pa.array(labels)).take(model.classes_.searchsorted(model.predict(inputs)))}
    if with_probabilities:
        for label, column in zip(labels, model.predict_proba(inputs).T, strict=True):
            columns[f"probability_{label}"] = pa.array(column)
    return columns


def run(options: Namespace) -> None:
    check_output(options.output, [options.model, options.file])
    model = fasttree.load(options.model)
    if options.probabilities and is_regressor(model):
        raise ValueError(f"--probabilities needs a classifier, but {options.model} predicts numbers.")
    contents = open_raw(options.file, keeps_empty_rows=True)  # so that the output lines up with the input
    inputs = read_inputs(contents, model)
    names = find_columns(contents, options.id)
    columns = [_as_cells(as_text(contents.frame[name])) for name in names]

    predictions = _predict(model, inputs, options.probabilities)
    names += predictions.keys()
    columns += predictions.values()
    if len(set(names)) < len(names):
        raise ValueError("the output would have two columns of one name. Check --id.")
    write_result(_csv_pieces(names, columns), options.output)
    tell(*contents.notes)
