"""Numbers from text, as spreadsheets write them in different countries."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.io.arrays import as_mask, cast_cells, matches, refuse_any, to_pandas, try_cast
from fasttree.io.contents import Decimals


def _pattern(decimal_mark: str, group_mark: str) -> str:
    whole = rf"\d+|[1-9]\d?\d?(?:[{group_mark} \x{{a0}}\x{{202f}}'\x{{2019}}]\d{{3}})+"
    number = rf"(?:(?:{whole})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE][+-]?\d+)?"
    return rf"[+\x{{2212}}-]?(?:{number}|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
ANY_NUMBER = "|".join(PATTERNS.values())
# Digits whose spelling a number would lose: leading zeros, a telephone number, or more than 64 bits hold.
CODE = r"0\d+|0[xX][0-9a-fA-F]+|\+\d{10,}|\d{19,}"


def find_decimals(sample: Any, separator: str) -> Decimals:
    """From a file's first cells. Semicolons are what spreadsheets write where the comma marks decimals."""
    by_point, by_comma = (matches(sample, PATTERNS[mark]) for mark in ".,")
    shows_point = (by_point & ~by_comma).any()
    shows_comma = (by_comma & ~by_point & matches(sample, ".*,.*")).any()
    if not shows_comma and (shows_point or separator == ","):
        return Decimals.POINT
    if shows_comma and not shows_point and separator != ",":
        return Decimals.COMMA
    return Decimals.UNKNOWN if separator == ";" and not shows_point else Decimals.LIKELY_POINT


def _choose_mark(text: Any, decimals: Decimals) -> str:
    """The decimal mark by which more cells are numbers. Only on a tie does the rest of the file matter."""
    points, commas = (matches(text, PATTERNS[mark]).sum() for mark in ".,")
    if points != commas:
        return "." if points > commas else ","
    if decimals in (Decimals.LIKELY_POINT, Decimals.UNKNOWN):
        is_unclear = matches(text, r"\D?\d+[.,]\d{3}" if decimals is Decimals.UNKNOWN else r"\D?\d+,\d{3}")
        problem = "{} could have decimals or thousands. Save it without thousands marks, or with a fourth decimal."
        refuse_any(is_unclear, text, problem)
    return "," if decimals is Decimals.COMMA else "."


def parse_numbers(text: Any, decimals: Decimals, advice: str = "") -> Any:
    """Integers if all are written so, or else floats."""
    for plain in [pa.int64(), pa.float64()] if decimals.trusts_points else [pa.int64()]:
        if (numbers := try_cast(text, plain)) is not None:
            return to_pandas(numbers)
    mark, problem = _choose_mark(text, decimals), "{} is not a number." + advice
    refuse_any(as_mask(text.is_valid()) & ~matches(text, PATTERNS[mark]), text, problem)
    plain_text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    plain_text = pc.replace_substring(pc.replace_substring_regex(plain_text, rf"[^\w{mark}-]", ""), ",", ".")
    numbers = try_cast(plain_text, pa.int64())
    return to_pandas(cast_cells(plain_text, pa.float64(), problem) if numbers is None else numbers)
