from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.io.contents import Bytes

class Role(IntEnum):
    NUMBER = 0
    LEVEL = 1
    WORD = 2

class Fault(IntEnum):
    NO_FAULT = 0
    OPEN_QUOTE = 1
    TOO_FEW = 2
    TOO_MANY = 3
    UNDECLARED = 4
    BAD_INDEX = 5
    BAD_BRACE = 6

class Mark(IntEnum):
    NO_WORD = 0
    BARE = 1
    QUOTED = 2
    UNCLOSED = 3
    OPEN = 4
    CLOSE = 5
    COMMA = 6
    COLON = 7
    STOP = 8
    LINE_END = 9

class RowScanner:
    def __init__(
        self,
        roles: NDArray[np.uint8],
        slots: NDArray[np.int32],
        levels: list[tuple[int, int, bytes]],
        numbers: NDArray[np.float64],
        codes: NDArray[np.int32],
        row_lines: NDArray[np.int64],
        is_c45: bool,
    ) -> None: ...
    def scan(
        self, data: Bytes, start: int, stop: int, row: int, line: int
    ) -> tuple[tuple[Fault, int, int, bytes] | None, tuple[NDArray[Any], ...]]: ...

def split_words(line: bytes, is_c45: bool) -> list[tuple[str, Mark]]: ...
def count_rows(data: Bytes, start: int, stop: int, is_c45: bool) -> tuple[int, int]: ...
