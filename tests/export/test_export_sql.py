import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from built_models import above, among, build, ladder, schema_of
from sql_engines import run_duckdb, run_postgresql, run_sqlite, to_table

from fasttree import export_sql
from fasttree.data.schema import Categories, Kind, Schema

DATES = Schema(1, ("x",), {0: Kind.DATE})


def stump(*names):
    return build((1, [above(0, 0)], 0, 1), Schema(len(names), names))


def category_stump(*labels):
    return build((1, [among(0, 1)], 0, 1), Schema(1, ("x",), {0: Kind.CATEGORY}, {0: Categories(labels)}))


def test_columns_without_names_are_x0_and_so_on_or_as_given(engine):
    dialect, run = engine
    model, table = build((1, [above(1, 0)], 0, 1), Schema(2)), to_table(pd.DataFrame({"x1": [1, 0], "q": [0, 1]}))
    assert run(export_sql(model, dialect), table) == ["a", "b"]
    assert run(export_sql(model, dialect, feature_names=["p", "q"]), table) == ["b", "a"]


def test_other_labels_are_matched_by_their_text(engine):
    dialect, run = engine
    model = category_stump(pd.Interval(0, 5), pd.Interval(5, 9))
    assert run(export_sql(model, dialect), to_table(pd.DataFrame({"x": ["(0, 5]", "(5, 9]"]}))) == ["a", "b"]


def test_an_absent_column_is_an_error_in_sqlite_and_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sqlite(export_sql(stump("age")), to_table(pd.DataFrame({"other": [1]})))


def test_sqlite_reads_numbers_imported_as_text():
    model = build((1, [above(0, 9.5, with_missing=True)], 0, 1), Schema(1, ("x",)))
    assert run_sqlite(export_sql(model), to_table(pd.DataFrame({"x": ["9", "10", ""]}))) == ["b", "a", "a"]


def test_sqlite_reads_each_spelling_of_a_time_to_the_nanosecond():
    days = ["1970-01-01", "1970-01-02", "1970-01-01 00:01", "1970-01-01T01:01+01:00", "1970-01-01T00:01:00Z"]
    fractions = ["", ".9996", ".999999", ".999998001", ".999999001", ".999999-00:30", ".999999Z"]
    texts = days + [f"1970-01-01 00:00:59{fraction}" for fraction in fractions]
    model = ladder([0, 59_999_998, 59_999_999, 60_000_000], DATES)
    moments = pd.to_datetime(texts, format="ISO8601", utc=True).tz_localize(None)
    expected = model.predict(pd.DataFrame({"x": moments})).tolist()
    assert run_sqlite(export_sql(model), to_table(pd.DataFrame({"x": texts}))) == expected


def test_sqlite_has_room_for_the_deepest_expression_inside_a_query():
    expression = export_sql(ladder(range(1_023), DATES))
    with closing(sqlite3.connect(":memory:")) as connection:
        query = f"WITH t(x) AS (VALUES ('1970-01-01')) SELECT * FROM (SELECT max({expression}) FROM t)"
        assert connection.execute(query).fetchall() == [("a",)]


def test_duckdb_nanoseconds():
    frame = pd.DataFrame({"x": np.array([-1001, -1000, -999, 0, 1, 999, 1000, 1001], "M8[ns]")})
    model = ladder([-1, 0, 1], DATES)
    assert run_duckdb(export_sql(model, "duckdb"), to_table(frame)) == model.predict(frame).tolist()


def test_postgresql_enum_that_lacks_a_label(postgresql):
    with postgresql.transaction(force_rollback=True):
        postgresql.execute("CREATE TYPE shade AS ENUM ('dark')")
        query = f"SELECT {export_sql(category_stump('light', 'dark'), 'postgresql')} FROM (SELECT 'dark'::shade x) t"
        assert postgresql.execute(query).fetchall() == [("b",)]


def test_postgresql_with_backslash_escapes_turned_on(postgresql):
    frame = pd.DataFrame({"x": ["\\", "\\' --"]})
    model = build((1, [among(0, 2)], 0, 1), schema_of(frame))
    with postgresql.transaction(force_rollback=True):
        postgresql.execute("SET LOCAL standard_conforming_strings = off")
        assert run_postgresql(postgresql, export_sql(model, "postgresql"), to_table(frame)) == ["b", "a"]


def test_postgresql_tells_names_apart_by_case(postgresql):
    table = pa.table({"A": [0], "a": [1], "row_id": [0]})
    assert run_postgresql(postgresql, export_sql(stump("a", "A"), "postgresql"), table) == ["a"]


@pytest.mark.parametrize(
    ("model", "dialect", "message"),
    [
        (stump("x"), "oracle", "dialect must be one of"),
        (stump("a", "A"), "sqlite", "cannot tell column 'a'"),
        (stump("a", "A"), "duckdb", "cannot tell column 'a'"),
        (stump(1, "1"), "postgresql", "cannot tell column '1'"),
        (stump("n" * 63 + "1", "n" * 63 + "2"), "postgresql", "cannot tell column"),
        (stump(""), "duckdb", "name is empty"),
        (stump("a\0"), "sqlite", "NUL"),
        (category_stump("a\0", "a"), "postgresql", "NUL"),
        (category_stump(1, "1"), "sqlite", "could not tell apart"),
        (category_stump(pd.Timestamp(1), pd.Timestamp(5000)), "duckdb", "could not tell apart"),
        (ladder([3e17], DATES), "postgresql", "years 1 to 9999"),
    ],
)
def test_what_sql_cannot_say_is_refused(model, dialect, message):
    with pytest.raises(ValueError, match=message):
        export_sql(model, dialect)
