"""Connections to the archive, and its transactions."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from skillratchet.archive.keys import KeyCipher
from skillratchet.archive.scope import Scope
from skillratchet.config import Config
from skillratchet.errors import BadInputError

Wake = Callable[[str, int], None]  # a queue, and how many pieces of work are new on it


class Archive:
    def __init__(self, config: Config, wake: Wake | None = None) -> None:
        self.config = config
        try:
            self.engine = _connect(config.database)
        except (ArgumentError, ImportError):
            raise BadInputError(
                "SKILLRATCHET_DATABASE_URL must start with postgresql:// or sqlite:///."
            ) from None
        self._writer = self.engine.execution_options(writes=True)
        self._wake = wake

    @cached_property
    def cipher(self) -> KeyCipher:
        return KeyCipher(self.config)

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator[Session]:
        """One transaction. Workers hear of the work that it queued once it has committed."""
        engine = self._writer if write else self.engine
        with Session(engine, expire_on_commit=False) as session, session.begin():
            yield session
        if self._wake:
            for queue, count in session.info.get("queued", {}).items():
                self._wake(queue, count)

    @contextmanager
    def scope(self, project_id: str, *, write: bool = False) -> Iterator[Scope]:
        with self.session(write=write) as session:
            yield Scope(session, project_id)

    def shrink(self) -> None:
        """SQLite's file gives up freed space at a checkpoint. PostgreSQL reuses it by itself."""
        if self.engine.dialect.name == "sqlite":
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)")


def wake_after_commit(session: Session, queue: str, count: int = 1) -> None:
    session.info.setdefault("queued", Counter())[queue] += count


def _connect(url: str) -> Engine:
    if not url.startswith("sqlite"):
        return create_engine(url, pool_pre_ping=True, max_overflow=25, hide_parameters=True)
    engine = create_engine(
        url,
        connect_args={"timeout": 60, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    # The file shrinks after a deletion. Only an empty one can be set so, and without a lock.
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum=FULL")
    connection.execute(f"PRAGMA journal_size_limit={2**24}")
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns writer fails at once if another wrote meanwhile, so writers lock first.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
