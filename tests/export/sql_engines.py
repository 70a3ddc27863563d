"""Running an expression over a table in each SQL engine."""

import datetime as dt
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

_POSTGRESQL_TYPES = {
    "double": "DOUBLE PRECISION",
    "float": "REAL",
    "int64": "BIGINT",
    "bool": "BOOLEAN",
    "binary": "BYTEA",
    "date32": "DATE",
    "duration": "INTERVAL",
    "decimal128": "NUMERIC",
    "timestamp": "TIMESTAMP",
}


def to_table(frame):
    """Half of the missing floats are NULL, and half NaN. The last column numbers the rows."""
    columns = {}
    for name, series in frame.items():
        if isinstance(series.dtype, np.dtype) and series.dtype.kind == "f":
            columns[str(name)] = pa.array(series.to_numpy(), mask=series.isna().to_numpy() & (series.index % 2 == 0))
        else:
            columns[str(name)] = pa.array(series)
    return pa.table({**columns, "row_id": np.arange(len(frame))})


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _rows(table):
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def _select(connection, expression):
    return [value for (value,) in connection.execute(f"SELECT {expression} FROM t ORDER BY row_id").fetchall()]


def _for_sqlite(value):
    if isinstance(value, dt.timedelta):
        return value // dt.timedelta(microseconds=1)
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if isinstance(value, dt.date) else value


def run_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(_quoted, table.column_names))})")
        rows = [list(map(_for_sqlite, row)) for row in _rows(table)]
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})", rows)
        return _select(connection, expression)


def run_duckdb(expression, table):
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.from_arrow(table).create("t")
        return _select(connection, expression)


def run_postgresql(connection, expression, table):
    def type_of(field):
        name = str(field.type).partition("[")[0].partition("(")[0]
        return "TIMESTAMPTZ" if getattr(field.type, "tz", None) else _POSTGRESQL_TYPES.get(name, "TEXT")

    with connection.transaction(force_rollback=True):
        connection.execute(f"CREATE TABLE t ({', '.join(f'{_quoted(f.name)} {type_of(f)}' for f in table.schema)})")
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in _rows(table):
                copy.write_row(row)
        return _select(connection, expression)


def _postgresql_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    return Path(found).resolve().parent


@contextmanager
def throwaway_postgresql():
    """A connection to a new server on loopback, whose time zone is not UTC."""
    psycopg, programs, password = pytest.importorskip("psycopg"), _postgresql_programs(), secrets.token_hex()
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            environment = os.environ | {"LD_PRELOAD": ""}  # initdb hangs under the sanitizer that .ci/sanitize preloads
            subprocess.run(
                command, cwd=folder, env=environment, user=user, check=True, stdout=subprocess.DEVNULL, timeout=120
            )

        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        with Path(folder, "data", "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n")
            settings.write("fsync = off\njit = off\ntimezone = 'Asia/Kolkata'\n")
        run("pg_ctl", "-l", "log", "-w", "start")
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            with psycopg.connect(**address, user="tester", password=password, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
