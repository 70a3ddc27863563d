"""Numbers from text, as spreadsheets write them in different countries."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.io.arrays import cast_cells, matches, refuse_any, to_pandas, try_cast


def _pattern(decimal_mark: str, group_mark: str) -> str:
    whole = rf"\d+|[1-9]\d?\d?(?:[{group_mark} \x{{a0}}\x{{202f}}'\x{{2019}}]\d{{3}})+"
    number = rf"(?:(?:{whole})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE][+-]?\d+)?"
    return rf"[+\x{{2212}}-]?(?:{number}|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
ANY_NUMBER = "|".join(PATTERNS.values())
# Digits whose spelling a number would lose: leading zeros, or more than 64 bits hold.
CODE = r"0\d+|0[xX][0-9a-fA-F]+|\d{19,}"


def find_decimal_mark(text: Any) -> str | None:
    """The mark by which more of these cells are numbers, if either."""
    points, commas = (matches(text, PATTERNS[mark]).sum() for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def parse_numbers(text: Any, usual_mark: str | None, advice: str = "") -> Any:
    """Integers if all are written so, or else floats. `usual_mark` settles values like 1,234 and 1.234."""
    for plain in [pa.int64()] if usual_mark == "," else [pa.int64(), pa.float64()]:
        if (numbers := try_cast(text, plain)) is not None:
            return to_pandas(numbers)
    mark = find_decimal_mark(text) or usual_mark
    is_number = matches(text, PATTERNS[mark or "."])
    problem = "{} is not a number." + advice
    refuse_any(~is_number & matches(text, "(?s).*"), text, problem)
    if mark is None:
        ambiguity = "the comma in {} could mark decimals or thousands. Save the numbers without thousands marks."
        refuse_any(matches(text, ".*,.*"), text, ambiguity)
    plain_text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    plain_text = pc.replace_substring_regex(plain_text, rf"[^\w{mark or '.'}-]", "")
    plain_text = pc.replace_substring(plain_text, ",", ".")
    numbers = try_cast(plain_text, pa.int64())
    return to_pandas(cast_cells(plain_text, pa.float64(), problem) if numbers is None else numbers)
