"""Bringing an archive up to this release's schema."""

from alembic import command
from alembic.config import Config as AlembicConfig
from filelock import FileLock
from sqlalchemy import Connection, func, select

from skillratchet.archive import accounts
from skillratchet.archive.database import Archive
from skillratchet.paths import MIGRATIONS

MIGRATION_LOCK = 0x5C111  # any number that every host agrees on


def migrate(archive: Archive) -> None:
    """Safe to call from several processes at once."""
    with FileLock(archive.config.file("migrate.lock")), archive.session(write=True) as session:
        connection = session.connection()
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        command.upgrade(alembic_config(connection), "head")
        accounts.default_project(session)


def alembic_config(connection: Connection) -> AlembicConfig:
    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
