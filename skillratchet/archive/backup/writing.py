"""`skillratchet export`: one snapshot, a few rows in memory at a time."""

import gzip
import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, BinaryIO

from sqlalchemy import JSON, Connection, LargeBinary, Table, Text, cast, func, select

from skillratchet.archive import migrate
from skillratchet.archive.backup import layout
from skillratchet.archive.backup.layout import Header, Section
from skillratchet.archive.database import Archive
from skillratchet.archive.tables import utc_now
from skillratchet.errors import BadInputError

# Of no use later or elsewhere, and a restored session would outlive its logout.
LEFT_OUT = {"workers", "logins", "login_attempts", "builds"}
ROWS_AT_ONCE = 200
COMPRESSION = 3  # higher levels take far longer, for little


def export(archive: Archive, file: BinaryIO) -> Header:
    """Runs may go on meanwhile. Connections' keys stay encrypted, and the secret stays out."""
    with archive.engine.connect() as connection:
        if connection.dialect.name == "postgresql":  # SQLite's transactions are snapshots anyway
            connection.execution_options(isolation_level="REPEATABLE READ")
        if (revision := migrate.revision_of(connection)) is None:
            raise BadInputError("There is no archive here. Check the SKILLRATCHET_ settings.")
        migrate.require_known(revision)
        tables = [t for t in layout.tables_in(connection).values() if t.name not in LEFT_OUT]
        header = Header(
            format="skillratchet-archive-1",
            revision=revision,
            release=version("skillratchet"),
            created_at=utc_now(),
            rows={table.name: _count(connection, table) for table in tables},
        )
        with gzip.open(file, "wt", COMPRESSION, encoding="ascii") as lines:
            print(header.model_dump_json(), file=lines)
            for table in tables:
                print(
                    Section(table=table.name, columns=table.c.keys()).model_dump_json(), file=lines
                )
                lines.writelines(f"{json.dumps(row)}\n" for row in _rows(connection, table))
    return header


def _count(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


def _rows(connection: Connection, table: Table) -> Iterator[list[Any]]:
    """JSON columns travel as their text, which is exact and saves parsing every trace."""
    columns = list(table.c)
    query = select(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in columns))
    own = [key.parent for key in table.foreign_keys if key.column.table is table]
    query = query.order_by(*(column.is_not(None) for column in own))  # outer runs before inner
    holds_files = any(isinstance(column.type, LargeBinary) for column in columns)
    query = query.execution_options(yield_per=1 if holds_files else ROWS_AT_ONCE)
    codecs = layout.codecs_of(columns)
    for row in map(list, connection.execute(query)):
        for position, codec in codecs.items():
            if row[position] is not None:
                row[position] = codec.dump(row[position])
        yield row
