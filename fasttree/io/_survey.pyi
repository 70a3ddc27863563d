from enum import IntEnum

from fasttree.io.contents import Bytes

class Quoting(IntEnum):
    ONE_LINE = 0
    MANY_LINES = 1
    IRREGULAR = 2

def count_lines(data: Bytes, start: int) -> int: ...
def has_padded_number(data: Bytes, separator: int) -> bool: ...
def survey_quotes(data: Bytes, separator: int) -> Quoting: ...
