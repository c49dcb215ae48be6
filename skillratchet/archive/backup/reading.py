"""`skillratchet import`: all of a backup into an unused archive, or none of it."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from alembic import command
from sqlalchemy import JSON, Connection, Table, column, func, insert, select, table, text, update
from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session

from skillratchet.archive import migrate, tables, workers
from skillratchet.archive.backup import layout
from skillratchet.archive.backup.layout import Header, Section
from skillratchet.archive.database import Archive
from skillratchet.archive.keys import KeyCipher
from skillratchet.archive.tables import Json, Run, Trial
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.records import ACTIVE

BYTES_AT_ONCE = 2**21
PAUSE_REASON = "Paused by the import. Resume it once it no longer runs where it came from."
# What a new archive may hold: its project, that project's `local` connection, and its admin.
_UNUSED = {
    tables.Project: 1,
    tables.Connection: 1,
    tables.User: 1,
    tables.SkillRow: 0,
    tables.DatasetRow: 0,
    tables.Bench: 0,
}
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, ValueError, LookupError, TypeError)


@dataclass(frozen=True)
class Restored:
    header: Header
    paused: int
    keyless: list[str]  # the connections whose keys were left out


def restore(
    archive: Archive, file: BinaryIO, old_cipher: KeyCipher | None = None, drop_keys: bool = False
) -> Restored:
    """The rows go into the schema of their own release, which is then migrated."""
    with archive.session(write=True) as session, gzip.open(file) as lines:
        _require_unused(session)
        connection = session.connection()
        try:
            header = Header.model_validate_json(lines.readline(2**16))
            migrate.require_known(header.revision)
            _start_afresh(connection, header.revision)
            _load(connection, header, lines)
        except (*_DAMAGE, IntegrityError, DataError) as error:
            raise BadInputError(
                "This is not a whole file from `skillratchet export`, so nothing was imported. "
                f"({str(getattr(error, 'orig', error)).splitlines()[0]})"
            ) from None
        command.upgrade(migrate.alembic_config(connection), "head")
        keyless = _rekey(session, archive.cipher, old_cipher, drop_keys)
        return Restored(header, _halt_work(connection), keyless)


def _require_unused(session: Session) -> None:
    for model, most in _UNUSED.items():
        if (session.scalar(select(func.count()).select_from(model)) or 0) > most:
            raise ConflictError(
                f"This archive has {model.__tablename__} of its own, and an import merges "
                "nothing. Import into a new data folder or an empty database."
            )
    if workers.alive(session):
        raise ConflictError("A worker is using this archive. Stop the service first.")


def _start_afresh(connection: Connection, revision: str) -> None:
    tables.Table.metadata.drop_all(connection)
    connection.execute(text("DELETE FROM alembic_version"))
    command.upgrade(migrate.alembic_config(connection), revision)


def _load(connection: Connection, header: Header, lines: Iterator[bytes]) -> None:
    known = layout.tables_in(connection)
    for name, count in header.rows.items():
        section = Section.model_validate_json(next(lines, b""))
        if (
            section.table != name
            or _insert(connection, known[name], section, islice(lines, count)) != count
        ):
            raise EOFError(f"rows of {name} are missing")
    if next(lines, None):  # reading to the end also checks the file's checksum
        raise ValueError("more follows its last table")


def _insert(connection: Connection, known: Table, section: Section, lines: Iterator[bytes]) -> int:
    columns = [known.c[name] for name in section.columns]
    # Without a type, a JSON column's text is passed on as it is.
    typed = (column(c.name, None if isinstance(c.type, JSON) else c.type) for c in columns)
    statement, codecs = insert(table(known.name, *typed)), layout.codecs_of(columns)
    batch: list[Json] = []
    count = size = 0
    for line in lines:
        row = json.loads(line)
        for position, codec in codecs.items():
            if row[position] is not None:
                row[position] = codec.load(row[position])
        batch.append(dict(zip(section.columns, row, strict=True)))
        count, size = count + 1, size + len(line)
        if size > BYTES_AT_ONCE:
            connection.execute(statement, batch)
            batch, size = [], 0
    if batch:
        connection.execute(statement, batch)
    return count


def _rekey(session: Session, cipher: KeyCipher, old: KeyCipher | None, drop: bool) -> list[str]:
    """A key that cannot be read here would only come to light in the middle of a run."""
    keyless = []
    for row in session.scalars(select(tables.Connection)):
        if row.encrypted_key is None:
            continue
        try:
            row.encrypted_key = cipher.encrypt((old or cipher).decrypt(row.encrypted_key))
        except BadInputError:
            row.encrypted_key = None
            keyless.append(row.name)
    if keyless and not drop:
        raise BadInputError(
            f"The keys of {', '.join(keyless)} are encrypted with another secret, so nothing was "
            "imported. Set SKILLRATCHET_OLD_SECRET_KEY to it (an embedded archive keeps it in "
            "secret.key), or pass --drop-keys and enter them again."
        )
    return keyless


def _halt_work(connection: Connection) -> int:
    """Or a copy of a live archive would pay for its runs a second time."""
    for leased in (Run, Trial):
        connection.execute(update(leased).where(leased.lease_until > 0).values(lease_until=0))
    pause = update(Run).where(Run.status.in_(ACTIVE))
    pause = pause.values(status="paused", stop_reason=PAUSE_REASON, clock=None)
    return connection.scalars(pause.returning(Run.parent_id)).all().count(None)
