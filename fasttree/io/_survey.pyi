from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from fasttree.io.contents import Bytes

class Quoting(IntEnum):
    ONE_LINE = 0
    MANY_LINES = 1
    IRREGULAR = 2

def number_spellings(chunks: list[Any], n_rows: int) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
def count_lines(data: Bytes, start: int) -> int: ...
def has_padded_number(data: Bytes, separator: int) -> bool: ...
def survey_quotes(data: Bytes, separator: int) -> Quoting: ...
