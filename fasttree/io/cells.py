"""A column of text as the values that it spells: by guessing their kind, or as the kind that a model expects."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.data.schema import Kind
from fasttree.io._survey import number_spellings
from fasttree.io.arrays import as_mask, matches, refuse_any, to_pandas
from fasttree.io.contents import CellError, Decimals, quoted
from fasttree.io.dates import ANY_DATE, parse_dates
from fasttree.io.labels import MISSING, learn_labels, match_labels
from fasttree.io.numbers import ANY_NUMBER, CODE, parse_numbers

FEW_VALUES = 12
SAMPLE_SIZE = 2000
_SPREADSHEET_ERROR = r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#+)"
_DIGITS = r"\d[\d.,]*"
_WITH_UNIT = rf"-?\p{{Sc}} ?-?{_DIGITS}|-?{_DIGITS}(?: ?[%\p{{Sc}}]| [\pL°/]{{1,5}})|\({_DIGITS}\)|{_DIGITS}-"
_MAY_BE_VALUE = re.compile(r"[\d#]|true|false|inf", re.IGNORECASE)
_ADVICE = " Correct it, or name the column as categorical or to be ignored."


@dataclass(frozen=True)
class Expected:
    """What a column must be read as. A category with no `labels` takes those that the file has."""

    kind: Kind
    labels: Sequence[Hashable] | None = None


@dataclass(frozen=True)
class _Spellings:
    """A column as a list of spellings, and each row's place in it. Work is done once for each spelling."""

    raw: Any
    places: Any  # None if the list is simply the rows

    @classmethod
    def of(cls, cells: Any, must_be_distinct: bool) -> Self:
        if not must_be_distinct:
            return cls(cells, None)
        cells = pc.dictionary_encode(pc.fill_null(cells, ""))
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return cls(cells.dictionary, cells.indices)

    @classmethod
    def if_few(cls, cells: pa.ChunkedArray) -> Self | None:
        """For a column straight from the CSV reader, which has no nulls and no slices."""
        if cells.type != pa.string():
            return None
        buffers = [(len(chunk), chunk.buffers()) for chunk in cells.chunks if len(chunk)]
        chunks = [
            (np.frombuffer(ends, "i4", n + 1), np.frombuffer(text or b"", "u1")) for n, (_, ends, text) in buffers
        ]
        found = number_spellings(chunks, len(cells))
        return None if found is None else cls(pa.array([cells[row] for row in found[1].tolist()]), pa.array(found[0]))

    def counts(self) -> NDArray[np.int64]:
        """The rows of each distinct spelling. Plain columns of words never need this pass."""
        return np.bincount(self.places.to_numpy(), None, len(self.raw))

    def convert(self, read: Callable[[], Any]) -> Any:
        """By row, the values that `read` gives by spelling."""
        if self.places is None:
            return read()
        try:
            values = read()
        except CellError as fault:
            raise CellError(pc.index(self.places, fault.row).as_py(), fault.problem) from None
        if isinstance(values, pd.Categorical):
            codes = pc.take(values.codes, self.places, boundscheck=False)
            return pd.Categorical.from_codes(np.array(codes), dtype=values.dtype, validate=False)
        return values.take(self.places.to_numpy())


def _trim(raw: Any) -> Any:
    """Without spaces at the ends, and with nulls for the words that mean missing."""
    text = pc.utf8_trim_whitespace(raw)
    if (pc.min(pc.binary_length(text)).as_py() or 0) > max(map(len, MISSING)):
        return text
    is_missing = pc.is_in(text, pa.array(MISSING, text.type))
    return pc.if_else(is_missing, None, text) if pc.any(is_missing).as_py() else text


def _parse_booleans(text: Any) -> Any:
    words = pa.array(["false", "true", "0", "1", "0.0", "1.0", "f", "t", "no", "yes"], text.type)
    places = pc.index_in(pc.ascii_lower(text), words)
    refuse_any(as_mask(text.is_valid()) & as_mask(places.is_null()), text, "{} is neither true nor false.")
    return to_pandas(pc.equal(pc.bit_wise_and(places, 1), 1))


def _parse_durations(text: Any) -> Any:
    durations = pd.to_timedelta(text.to_pandas(), errors="coerce").array
    is_bad = as_mask(text.is_valid()) & (durations.isna() | matches(text, ANY_NUMBER))
    refuse_any(is_bad, text, "{} is not a duration, such as '2 days 03:00:00'.")
    return durations


def _holds_codes(text: Any, counts: NDArray[np.int64], note: Callable[[str], None]) -> bool:
    is_code = matches(text, CODE)
    if not is_code.any() or matches(text, r"-?\d*[.,]\d+|-\d+").any():
        return False
    if counts[is_code].sum() < counts[matches(text, r"\d+")].sum() / 2:
        note(f"read as categories, so that codes like {quoted(text[int(is_code.argmax())].as_py())} keep every digit.")
    return True


def _holds_numbers(text: Any, counts: NDArray[np.int64], note: Callable[[str], None]) -> bool:
    """Whether a column is meant as numbers, even if some of its cells are not."""
    is_number, is_known = matches(text, ANY_NUMBER), as_mask(text.is_valid())
    is_word = is_known & ~is_number
    n_numbers, n_words = counts[is_number].sum(), counts[is_word].sum()
    if _holds_codes(text, counts, note):
        return False
    if not n_words:
        return True
    has_unit = matches(text, _WITH_UNIT)
    if not (is_word & ~has_unit).any():
        n_units = len(pc.unique(pc.replace_substring_regex(pc.filter(text, has_unit), r"[\d.,() -]", "")))
        if n_units <= 2 and is_known.sum() > min(FEW_VALUES, max(counts.sum() / 2, 3)):
            refuse_any(has_unit, text, "{} is a number with a unit or a sign that cannot be read." + _ADVICE)
    if n_numbers < n_words and (is_number.sum() <= FEW_VALUES or is_word.sum() > 3):
        return False
    are_grades = is_number.sum() <= FEW_VALUES and counts[is_word].min() > 1  # such as 2, 3, 4 and "5more"
    are_codes = is_word.sum() > FEW_VALUES and n_words > n_numbers / 10
    if are_grades or are_codes:
        note(f"most values are numbers, but {quoted(text[int(is_word.argmax())].as_py())} is not: read as categories.")
    return not (are_grades or are_codes)


def _guess(spellings: _Spellings, decimals: Decimals, note: Callable[[str], None]) -> Any:
    if len(spellings.raw) <= SAMPLE_SIZE:  # Arrow compiles a pattern on each call, which adds up in a wide table
        words = spellings.raw.to_pylist()
        if not any(map(_MAY_BE_VALUE.search, words)) and any(word.strip() not in MISSING for word in words):
            return learn_labels(words, spellings.counts, note)
    text = _trim(spellings.raw)
    if text.null_count == len(text):
        return np.full(len(text), np.nan)
    refuse_any(matches(text, _SPREADSHEET_ERROR), text, "{} is a spreadsheet's error. Correct the cell, or empty it.")
    is_known = as_mask(text.is_valid())
    if matches(text, "(?i)true|false")[is_known].all():
        return _parse_booleans(text)
    if matches(text, f"{ANY_NUMBER}|{_WITH_UNIT}").any() and _holds_numbers(text, spellings.counts(), note):
        return parse_numbers(text, decimals, _ADVICE)
    is_date = matches(text, ANY_DATE)
    if is_date.any() and spellings.counts() @ (2 * is_date - is_known) > 0:  # most cells are dates
        try:
            return parse_dates(text)
        except CellError as fault:
            raise CellError(fault.row, fault.problem + _ADVICE) from None
    return learn_labels(spellings.raw.to_pylist(), spellings.counts, note)


def _guess_quickly(cells: Any, decimals: Decimals, note: Callable[[str], None]) -> Any:
    """The values of a long column that seldom repeats, if a sample and one cheap pass settle them."""
    sample = _trim(cells.take(np.arange(0, len(cells), len(cells) // SAMPLE_SIZE))).drop_null()
    if len(sample) < SAMPLE_SIZE / 10:
        return None
    is_number = matches(sample, ANY_NUMBER)
    if is_number.all() and not matches(sample, CODE).any():
        text = _trim(cells)
        lengths = pc.binary_length(text)
        suspects = pc.filter(
            text, pc.or_(pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 18))
        )
        try:
            return None if matches(suspects, CODE).any() else parse_numbers(text, decimals)
        except CellError:
            return None
    is_text = not is_number.any() and not matches(sample, f"{_WITH_UNIT}|{ANY_DATE}").any()
    is_varied = len(pc.unique(sample)) > 0.9 * len(sample)
    if is_varied and (is_text or _holds_codes(sample, np.ones(len(sample), np.int64), note)):
        return to_pandas(_trim(cells))
    return None


def guess_values(cells: Any, decimals: Decimals, note: Callable[[str], None]) -> Any:
    """Booleans, numbers, dates or categories. A long column of names or sentences stays plain text."""
    few = _Spellings.if_few(cells)
    if few is None and len(cells) > 5 * SAMPLE_SIZE:
        values = _guess_quickly(cells.cast(pa.large_string()), decimals, note)
        if values is not None:
            return values
    spellings = few or _Spellings.of(cells, must_be_distinct=True)
    return spellings.convert(lambda: _guess(spellings, decimals, note))


def _read_as(spellings: _Spellings, expected: Expected, decimals: Decimals, note: Callable[[str], None]) -> Any:
    if expected.kind is Kind.CATEGORY:
        if expected.labels is None:
            return learn_labels(spellings.raw.to_pylist(), spellings.counts, note)
        return match_labels(spellings.raw.to_pylist(), expected.labels)
    text = _trim(spellings.raw)
    if expected.kind is Kind.NUMBER:
        return parse_numbers(text, decimals, " The model was fitted on numbers in this column.")
    if expected.kind is Kind.BOOLEAN:
        return _parse_booleans(text)
    if expected.kind is Kind.DURATION:
        return _parse_durations(text)
    times = parse_dates(text)
    if (times.tz is None) == (expected.kind is Kind.ZONED_DATE):
        refuse_any(~times.isna(), text, f"{{}} has {'a' if times.tz else 'no'} time zone, unlike the model's dates.")
    return times


def expected_values(cells: Any, expected: Expected, decimals: Decimals, note: Callable[[str], None]) -> Any:
    spellings = _Spellings.of(cells, must_be_distinct=expected.kind is Kind.CATEGORY)
    return spellings.convert(lambda: _read_as(spellings, expected, decimals, note))
