"""The few places where SQLite and PostgreSQL differ."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Double, Insert
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.expression import FunctionElement

from skillratchet.archive.tables import Json, Table

CHUNK = 2000  # well under both databases' limit on bound values


class Now(FunctionElement[float]):
    """Seconds by the database's clock, since workers' clocks may disagree."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def database_of(session: Session) -> str:
    return session.get_bind().dialect.name


def insert_into(database: str, table: type[Table]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_*` methods."""
    dialect = sqlite if database == "sqlite" else postgresql
    statement: sqlite.Insert | postgresql.Insert = dialect.insert(
        Table.metadata.tables[table.__tablename__]
    )
    return statement


def insert_new(session: Session, table: type[Table], rows: Sequence[Json]) -> None:
    """Insert the rows that are not there yet."""
    if rows:
        session.execute(_insert_new(database_of(session), table), rows)


@cache
def _insert_new(database: str, table: type[Table]) -> Insert:
    return insert_into(database, table).on_conflict_do_nothing()


def insert_columns(session: Session, table: type[Table], columns: Mapping[str, list[Any]]) -> None:
    """Many rows, several times as fast. Values go in as they are: clean text, and JSON as text."""
    connection, types = session.connection(), Table.metadata.tables[table.__tablename__].c
    head = f"INSERT INTO {table.__tablename__} ({', '.join(columns)})"
    if database_of(session) == "sqlite":
        rows = list(zip(*columns.values(), strict=True))
        connection.exec_driver_sql(f"{head} VALUES ({', '.join('?' * len(columns))})", rows)
    else:
        arrays = (
            f"unnest(%({n})s::{types[n].type.compile(connection.dialect)}[])" for n in columns
        )
        connection.exec_driver_sql(f"{head} SELECT {', '.join(arrays)}", dict(columns))


def refresh_statistics(session: Session, table: type[Table], *columns: str) -> None:
    """Until autovacuum has seen a large insert, PostgreSQL plans as if the rows were not there."""
    if database_of(session) == "postgresql":
        names = ", ".join(columns)
        session.connection().exec_driver_sql(
            f"ANALYZE (SKIP_LOCKED) {table.__tablename__} ({names})"
        )
