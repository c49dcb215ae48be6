"""Bringing an archive up to this release's schema."""

from functools import cache

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, func, select

from skillratchet.archive import accounts
from skillratchet.archive.database import Archive
from skillratchet.errors import BadInputError
from skillratchet.paths import MIGRATIONS

MIGRATION_LOCK = 0x5C111  # any number that every host agrees on


def migrate(archive: Archive) -> None:
    """Safe to call from several processes at once."""
    with FileLock(archive.config.file("migrate.lock")), archive.session(write=True) as session:
        connection = session.connection()
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        require_known(revision_of(connection))
        command.upgrade(alembic_config(connection), "head")
        accounts.default_project(session)


@cache
def revisions() -> list[str]:
    """Those that this release knows, its own first."""
    return [script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(revision: str | None) -> None:
    if revision and revision not in revisions():
        raise BadInputError(
            f"This archive is of a later release (schema {revision}). Upgrade Skill Ratchet."
        )


def alembic_config(connection: Connection) -> AlembicConfig:
    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
