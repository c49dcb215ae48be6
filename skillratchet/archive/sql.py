"""The few places where SQLite and PostgreSQL differ."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Double
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.expression import FunctionElement

from skillratchet.archive.tables import Json, Table

T = TypeVar("T")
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


def insert_into(session: Session, table: type[Table]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_*` methods."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    statement: sqlite.Insert | postgresql.Insert = dialect.insert(
        Table.metadata.tables[table.__tablename__]
    )
    return statement


def insert_new(session: Session, table: type[Table], rows: Sequence[Json]) -> None:
    """Insert the rows that are not there yet."""
    if rows:
        session.execute(insert_into(session, table).on_conflict_do_nothing(), rows)


def chunks(values: Sequence[T], size: int = CHUNK) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
