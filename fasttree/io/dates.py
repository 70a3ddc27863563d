"""Dates and times from text, a column at a time."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.io.arrays import as_mask, matches, refuse_any, to_pandas, try_cast
from fasttree.io.contents import CellError, quoted

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = rf"(?P<month_name>{'|'.join(_MONTHS)})[a-z]*\.?"
_ZONE = r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?P<half>[ap]m)? ?{_ZONE}?)?"
)
_JAVA_NUMBERS = {"y": "year", "M": "month", "d": "day", "D": "day_of_year", "m": "minute", "s": "second"}
_JAVA_NUMBERS |= {"S": "millisecond", "H": "hour", "K": "hour", "h": "hour", "k": "hour_from_one"}
_JAVA_WORDS = {"a": "(?P<half>[ap]m)", "E": "[a-z]+", "z": _ZONE, "Z": _ZONE, "X": _ZONE}
_JAVA_PIECE = re.compile(r"'((?:[^']|'')+)'|(([A-Za-z])\3*)|''|.", re.DOTALL)
_JAVA_ISO = re.compile(r"yyyy-MM-dd((?: |'T')HH:mm(:ss)?)?")


def _parse_iso(text: Any) -> Any:
    for zone in (None, "UTC"):
        if (times := try_cast(text, pa.timestamp("us", zone))) is not None:
            return to_pandas(times)
    return None


@dataclass(frozen=True)
class DatePattern:
    """A way of writing dates, as a regular expression with a named group for each part."""

    regex: str
    example: str
    is_iso: bool = False

    @classmethod
    def from_java(cls, pattern: str) -> Self:
        """From a pattern of Java's SimpleDateFormat, as ARFF declares one."""
        pieces, regex = list(_JAVA_PIECE.finditer(pattern)), ""
        for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
            letter = piece[3]
            if letter is None:
                regex += "".join(rf"\x{{{ord(mark):x}}}" for mark in (piece[1] or piece[0]).replace("''", "'"))
            elif letter == "M" and len(piece[0]) > 2:
                regex += _MONTH_NAME
            elif letter in _JAVA_NUMBERS:
                # As in Java, the count of letters matters only where two numbers touch.
                touches = following is not None and following[3] in _JAVA_NUMBERS and following[0][:3] != "MMM"
                digits = f"{{{min(len(piece[0]), 4)}}}" if touches else "{1,4}"
                regex += rf"(?P<{_JAVA_NUMBERS[letter]}>\d{digits})"
            elif letter in _JAVA_WORDS:
                regex += _JAVA_WORDS[letter]
            else:
                raise ValueError(f"the letter {letter!r} in the date format {quoted(pattern)} is not supported.")
        parts = re.findall(r"\(\?P<(\w+)>", regex)
        if not parts or len(set(parts)) < len(parts) or len(pattern) > 200:
            raise ValueError(f"{quoted(pattern)} is not a date format, such as 'yyyy-MM-dd HH:mm'.")
        return cls(regex, pattern, _JAVA_ISO.fullmatch(pattern) is not None)

    def fits(self, text: Any) -> NDArray[np.bool_]:
        return matches(text, f"(?i){self.regex}")

    def parse(self, text: Any) -> Any:
        """A pandas array of microseconds, in UTC if the values have time zones."""
        if self.is_iso and (times := _parse_iso(text)) is not None:
            return times
        found = pc.extract_regex(text, f"(?i)^(?:{self.regex})$")
        parts = {field.name: pc.struct_field(found, [i]) for i, field in enumerate(found.type)}
        absent = pa.nulls(len(text), pa.string())

        def is_given(name: str) -> NDArray[np.bool_]:
            return as_mask(pc.not_equal(parts.get(name, absent), ""))

        def equals(name: str, word: str) -> NDArray[np.bool_]:
            return as_mask(pc.equal(pc.ascii_lower(parts.get(name, absent)), word))

        def number(name: str, default: Any = 0) -> NDArray[np.int64]:
            digits = pc.fill_null(pc.ascii_lpad(parts.get(name, absent), 1, "0"), "0")
            return np.where(is_given(name), np.asarray(digits.cast(pa.int64())), default)

        year = number("year", 1970)
        is_short = as_mask(pc.equal(pc.binary_length(parts.get("year", absent)), 2))
        year += is_short * np.where(year < 69, 2000, 1900)  # POSIX's rule
        named = pc.index_in(pc.ascii_lower(parts.get("month_name", absent)), pa.array(_MONTHS))
        month = number("month", np.asarray(pc.fill_null(named, 0)) + 1)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (number("day", number("day_of_year", 1)) - 1).astype("timedelta64[D]")
        unit = "datetime64[Y]" if "day_of_year" in parts else "datetime64[M]"
        hour, minute, second = number("hour", number("hour_from_one") % 24), number("minute"), number("second")
        is_real = (month >= 1) & (month <= 12) & (days.astype(unit) == months.astype(unit))
        is_real &= (hour < np.where(is_given("half"), 13, 24)) & (minute < 60) & (second < 60)
        is_known, has_zone = as_mask(text.is_valid()), is_given("zone")
        is_real &= as_mask(found.is_valid())
        example = self.example.replace("{", "{{").replace("}", "}}")
        refuse_any(is_known & ~is_real, text, f"{{}} is not a date of the form {example}.")
        refuse_any(is_known & ~has_zone & has_zone.any(), text, "{} has no time zone, but other values have one.")

        hour = np.where(is_given("half"), hour % 12 + 12 * equals("half", "pm"), hour)
        ahead = (60 * number("zone_hour") + number("zone_minute")) * np.where(equals("sign", "-"), -1, 1)
        if "fraction" in parts:
            parts["fraction"] = pc.utf8_slice_codeunits(pc.ascii_rpad(parts["fraction"], 6, "0"), 0, 6)
        micros = (
            ((60 * hour + minute - ahead) * 60 + second) * 10**6 + 1000 * number("millisecond") + number("fraction")
        )
        known = days.astype("datetime64[us]") + micros.astype("timedelta64[us]")
        times = pd.array(np.where(is_known, known, np.datetime64("NaT", "us")))
        return times.tz_localize("UTC") if has_zone.any() else times


_DAY, _MONTH = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)"
YEAR_FIRST = DatePattern(rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}{_TIME}", "2024-01-31", is_iso=True)
_DAY_FIRST = DatePattern(rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}{_TIME}", "31/01/2024")
_MONTH_FIRST = DatePattern(rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_TIME}", "01/31/2024")
_SPELLINGS = [
    YEAR_FIRST,
    _DAY_FIRST,
    DatePattern(rf"{_DAY}\.{_MONTH}\.(?P<year>\d{{4}}){_TIME}", "31.01.2024"),
    DatePattern(rf"{_DAY}[- ]?{_MONTH_NAME}[- ]?{_YEAR}{_TIME}", "31 Jan 2024"),
    DatePattern(rf"{_MONTH_NAME} {_DAY},? {_YEAR}{_TIME}", "Jan 31, 2024"),
]
ANY_DATE = "(?i)" + "|".join(re.sub(r"\?P<\w+>", "?:", spelling.regex) for spelling in _SPELLINGS)


def parse_dates(text: Any) -> Any:
    """Dates in the commonest of the usual spellings. The order of day and month must show in the values."""
    if (times := _parse_iso(text)) is not None:
        return times
    sample = text.drop_null()[:1000]
    spelling = max(_SPELLINGS, key=lambda spelling: spelling.fits(sample).sum())
    if spelling is not _DAY_FIRST:
        return spelling.parse(text)
    readings, faults = [], []
    for order in (_DAY_FIRST, _MONTH_FIRST):
        try:
            readings.append(order.parse(text))
        except CellError as fault:
            faults.append(fault)
    if not readings:
        raise max(faults, key=lambda fault: fault.row)
    problem = "{} could be day/month or month/day, and no other value tells. Write dates like 2024-01-31."
    refuse_any(readings[0].asi8 != readings[-1].asi8, text, problem)
    return readings[0]
