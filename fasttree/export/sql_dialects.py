"""How each SQL engine spells names, values and literals, so that it compares just as the kernels do."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from fasttree.data.schema import Kind

EXACT_INTEGERS = 2**53
LONGEST_CHAIN = 200  # of one operator. Each is a level of the expression, and SQLite and DuckDB allow 1,000


@dataclass(frozen=True)
class LookUp:
    """How a query reads one row of a constant table: an expression for each field, and any clauses that those need."""

    fields: dict[str, str]
    tables: str = ""  # for WITH, with a closing comma
    join: str = ""
    match: str = ""  # for WHERE, with a closing AND


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character, which SQL text cannot hold.")
    return mark + text.replace(mark, 2 * mark) + mark


class Dialect:
    true, false = "TRUE", "FALSE"
    no_inlining = ""  # ends a subquery whose columns must be worked out once, not copied to each use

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

    def amount(self, column: str, kind: Kind) -> str:
        """A column that is not a category, as the float that the kernels hold."""
        if kind in (Kind.NUMBER, Kind.BOOLEAN):
            return self.value(column, kind)
        return f"CAST({self._ticks(column, kind)} AS DOUBLE PRECISION)"

    def _ticks(self, column: str, kind: Kind) -> str:
        return self.value(column, kind)

    def factor(self, amount: str, coefficient: float) -> str:
        """An amount, made safe to multiply by a coefficient."""
        return amount

    def real(self, number: float) -> str:
        """A literal that is this very float in a sum or product with a float."""
        return self.number(number)

    def double(self, number: float) -> str:
        """A literal whose type is a float."""
        return f"CAST({self.number(number)} AS DOUBLE PRECISION)"

    def add_in_turn(self, addends: list[str], newline: str, prefix: str) -> str:
        """From left to right. `prefix` begins no column's name."""
        if len(addends) <= LONGEST_CHAIN:
            return f"{newline}+ ".join(addends)
        return self._add_many(addends, newline, prefix)

    def _add_many(self, addends: list[str], newline: str, prefix: str) -> str:
        raise NotImplementedError

    def look_up(self, table: str, fields: Mapping[str, Sequence[float]], reals: set[str], position: str) -> LookUp:
        """Rows count from 0. Fields that are not among the `reals` are whole numbers."""
        items = {name: ",".join(repr(value).removesuffix(".0") for value in values) for name, values in fields.items()}
        types = {name: "DOUBLE PRECISION" if name in reals else "INTEGER" for name in fields}
        return LookUp({f: f"(CAST('{self._array(items[f])}' AS {types[f]}[]))[1 + {position}]" for f in fields})

    def _array(self, items: str) -> str:
        raise NotImplementedError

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
    no_inlining = " OFFSET 0"

    def identity(self, name: str) -> bytes:
        return name.encode(errors="replace")[:63].decode(errors="ignore").encode()

    def value(self, column: str, kind: Kind) -> str:
        if kind is Kind.BOOLEAN:
            return f"CAST({column} AS INTEGER)"
        return f"EXTRACT(EPOCH FROM {column}) * 1000000" if kind is Kind.DURATION else super().value(column, kind)

    def amount(self, column: str, kind: Kind) -> str:
        amount = super().amount(column, kind)
        return f"CAST({amount} AS DOUBLE PRECISION)" if kind is Kind.BOOLEAN else amount

    def _ticks(self, column: str, kind: Kind) -> str:
        return self.value(column, Kind.DURATION)

    def factor(self, amount: str, coefficient: float) -> str:
        """PostgreSQL raises an error where a product would be rounded to zero."""
        if not 0 < abs(coefficient) <= 0.5:
            return amount
        largest = math.ulp(0.0) / (2 * abs(coefficient))
        if largest * coefficient:
            largest = math.nextafter(largest, 0)
        return f"CASE WHEN abs({amount}) <= {largest!r} THEN 0 ELSE {amount} END"

    def _add_many(self, addends: list[str], newline: str, prefix: str) -> str:
        return f"(SELECT sum({prefix}term) FROM unnest(ARRAY[{f',{newline}'.join(addends)}]) AS {prefix}term)"

    def _array(self, items: str) -> str:
        return f"{{{items}}}".replace("inf", "Infinity")

    def text(self, text: str) -> str:
        # What a backslash means in a plain literal depends on the setting standard_conforming_strings.
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def blob(self, data: bytes) -> str:
        return f"decode('{data.hex()}', 'hex')"


class DuckDB(Dialect):
    def value(self, column: str, kind: Kind) -> str:
        return f"epoch_us({column})" if kind is Kind.DURATION else super().value(column, kind)

    def _ticks(self, column: str, kind: Kind) -> str:
        ticks = f"epoch_us({column})"
        # Nanoseconds are rounded up.
        return f"{ticks} + CAST({column} > make_timestamp({ticks}) AS INTEGER)" if kind is Kind.DATE else ticks

    def double(self, number: float) -> str:
        return self._real(number) if math.isfinite(number) else self.number(number)

    def _add_many(self, addends: list[str], newline: str, prefix: str) -> str:
        return f"list_sum([{f',{newline}'.join(addends)}])"

    def _array(self, items: str) -> str:
        return f"[{items}]"

    def blob(self, data: bytes) -> str:
        return f"from_hex('{data.hex()}')"

    def _real(self, number: float) -> str:
        # Without an exponent it would be a DECIMAL, whose cast to DOUBLE can be off by a bit.
        return repr(number) if "e" in repr(number) else f"{number!r}e0"


class SQLite(Dialect):
    true, false = "1", "0"  # TRUE would mean a column called "true", if there were one
    no_inlining = " LIMIT -1 OFFSET 0"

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

    def real(self, number: float) -> str:
        literal = self.number(number)
        return f"({literal} /* {number!r} */)" if " " in literal else literal

    def double(self, number: float) -> str:
        literal = self.real(number)
        return f"{literal}.0" if literal.lstrip("-").isdigit() else literal

    def _add_many(self, addends: list[str], newline: str, prefix: str) -> str:
        """Since version 3.43, sum() corrects its roundings, and so would differ from `predict`."""
        sums, part, total = (prefix + name for name in ("sums", "part", "total"))
        starts = range(1, len(addends), LONGEST_CHAIN)
        runs = [f"{newline}+ ".join([total, *addends[start : start + LONGEST_CHAIN]]) for start in starts]
        whens = "".join(f"{newline}WHEN {position} THEN {run}" for position, run in enumerate(runs))
        return (
            f"(WITH RECURSIVE {sums}({part}, {total}) AS (SELECT 0, {addends[0]} UNION ALL SELECT {part} + 1, "
            f"CASE {part}{whens} END{newline}FROM {sums} WHERE {part} < {len(runs)}) "
            f"SELECT {total} FROM {sums} WHERE {part} = {len(runs)})"
        )

    def look_up(self, table: str, fields: Mapping[str, Sequence[float]], reals: set[str], position: str) -> LookUp:
        columns = [
            map(self.number, map(float, values)) if name in reals else map(str, values)
            for name, values in fields.items()
        ]
        rows = ",\n    ".join(f"({i},{','.join(row)})" for i, row in enumerate(zip(*columns, strict=True)))
        names = {name: f"its_{name}" for name in fields}
        tables = f"{table}(its_position, {', '.join(names.values())}) AS (VALUES\n    {rows}),\n  "
        return LookUp(names, tables, f" CROSS JOIN {table}", f"its_position = {position}\n      AND ")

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
