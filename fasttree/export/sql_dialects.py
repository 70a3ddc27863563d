"""How each SQL engine spells names, values and literals, so that it compares just as the kernels do."""

import datetime as dt
import math
from decimal import Decimal

from fasttree.data.schema import Kind

EXACT_INTEGERS = 2**53


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character, which SQL text cannot hold.")
    return mark + text.replace(mark, 2 * mark) + mark


class Dialect:
    true, false = "TRUE", "FALSE"

    def name(self, name: str) -> str:
        if not name:
            raise ValueError("A column's name is empty, which this dialect does not allow. Pass feature_names.")
        return _quote(name, '"')

    def identity(self, name: str) -> bytes:
        """What the engine tells names apart by: ASCII letters have no case."""
        return name.encode(errors="surrogatepass").lower()

    def value(self, column: str, kind: Kind) -> str:
        """A column as the kind's literals can be compared with it, and NULL if it is missing."""
        if kind in (Kind.NUMBER, Kind.BOOLEAN):
            # These engines put NaN above infinity.
            return f"NULLIF(CAST({column} AS DOUBLE PRECISION), 'NaN')"
        return f"CAST({column} AS TEXT)" if kind is Kind.CATEGORY else column

    def text(self, text: str) -> str:
        return _quote(text, "'")

    def blob(self, data: bytes) -> str:
        raise NotImplementedError

    def number(self, number: float) -> str:
        if math.isinf(number):
            return f"CAST('{'-' * (number < 0)}Infinity' AS DOUBLE PRECISION)"
        return str(int(number)) if number.is_integer() and abs(number) <= EXACT_INTEGERS else self._real(number)

    def _real(self, number: float) -> str:
        return repr(number)

    def date(self, ticks: int, is_zoned: bool) -> str:
        try:
            moment = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=ticks)
        except OverflowError:
            raise ValueError("The model has a date outside the years 1 to 9999, which SQL cannot spell.") from None
        return f"TIMESTAMPTZ '{moment}+00'" if is_zoned else f"TIMESTAMP '{moment}'"


class PostgreSQL(Dialect):
    def identity(self, name: str) -> bytes:
        return name.encode(errors="replace")[:63].decode(errors="ignore").encode()

    def value(self, column: str, kind: Kind) -> str:
        if kind is Kind.BOOLEAN:
            return f"CAST({column} AS INTEGER)"
        return f"EXTRACT(EPOCH FROM {column}) * 1000000" if kind is Kind.DURATION else super().value(column, kind)

    def text(self, text: str) -> str:
        # What a backslash means in a plain literal depends on the setting standard_conforming_strings.
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def blob(self, data: bytes) -> str:
        return f"decode('{data.hex()}', 'hex')"


class DuckDB(Dialect):
    def value(self, column: str, kind: Kind) -> str:
        return f"epoch_us({column})" if kind is Kind.DURATION else super().value(column, kind)

    def blob(self, data: bytes) -> str:
        return f"from_hex('{data.hex()}')"

    def _real(self, number: float) -> str:
        # Without an exponent it would be a DECIMAL, whose cast to DOUBLE can be off by a bit.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"


class SQLite(Dialect):
    true, false = "1", "0"  # TRUE would mean a column called "true", if there were one

    def name(self, name: str) -> str:
        # In double quotes, the name of an absent column would silently be read as a string.
        return _quote(name, "`")

    def value(self, column: str, kind: Kind) -> str:
        if kind is Kind.CATEGORY:
            return super().value(column, kind)
        if kind in (Kind.DATE, Kind.ZONED_DATE):
            # SQLite rounds times to milliseconds, so the fraction of a second is read apart.
            tail = f"substr({column}, 20)"
            seconds = f"strftime('%s', substr({column}, 1, 19) || ltrim({tail}, '.0123456789'))"
            return f"{seconds} * 1000000 + CAST(('0' || {tail}) * 1e9 + 999.5 AS INTEGER) / 1000"
        # The shell's .import stores an empty field as '', which would be cast to 0.
        return f"CAST(NULLIF({column}, '') AS {'INTEGER' if kind is Kind.DURATION else 'REAL'})"

    def blob(self, data: bytes) -> str:
        return f"X'{data.hex()}'"

    def number(self, number: float) -> str:
        return f"{'-' * (number < 0)}9e999" if math.isinf(number) else super().number(number)

    def _real(self, number: float) -> str:
        """SQLite can read a long decimal as a neighbouring float, but its arithmetic on exact operands is right."""
        decimal = Decimal(repr(number))
        places = -int(decimal.as_tuple().exponent)
        digits = int(decimal.scaleb(places))
        if 0 < places <= 18 and abs(digits) <= EXACT_INTEGERS:
            # Three places leave a decimal too far from the midpoint of two floats for that slip.
            return repr(number) if places <= 3 else f"{digits}.0 / {10**places}"
        fraction, exponent = math.frexp(number)
        whole_steps, rest = divmod(abs(exponent - 53), 62)
        factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * whole_steps, str(2**rest)]
        return (" * " if exponent > 53 else " / ").join(factors)

    def date(self, ticks: int, is_zoned: bool) -> str:
        return str(ticks)


DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgresql": PostgreSQL()}
