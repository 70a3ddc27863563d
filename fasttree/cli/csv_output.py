"""Results as CSV."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

ROWS_A_PIECE = 2**16


def as_cells(text: Any) -> Any:
    """Text as CSV cells. An apostrophe stops a spreadsheet from running one as a formula; numbers need none."""
    text = pc.fill_null(text.cast(pa.string()), "")
    is_formula = pc.and_not(
        pc.match_substring_regex(text, r"^(?:\s*[=+@-]|[\t\r])"),
        pc.match_substring_regex(text, r"^\s*[+-](?:\d*\.?\d+(?:[eE][+-]?\d+)?)?$"),
    )
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), in_quotes, text)


def csv_pieces(names: list[str], columns: list[Any]) -> Iterator[str]:
    yield ",".join(as_cells(pa.array(names)).to_pylist()) + "\n"
    for start in range(0, len(columns[0]), ROWS_A_PIECE):
        cells = [column[start : start + ROWS_A_PIECE].cast(pa.string()) for column in columns]
        yield "".join((line or '""') + "\n" for line in pc.binary_join_element_wise(*cells, ",").to_pylist())
