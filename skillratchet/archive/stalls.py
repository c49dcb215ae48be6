"""A worker that freezes inside a transaction must not keep its locks."""

from math import ceil

from sqlalchemy import Connection, event

from skillratchet.archive.database import Archive


def end_stalled_writes(archive: Archive) -> None:
    """Have PostgreSQL end a write of ours that stands still for as long as a lease lasts.

    Others skip a locked run, so they could otherwise never take it over.
    """
    milliseconds = ceil(archive.config.lease_seconds * 1000)

    def limit(connection: Connection) -> None:
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds}"
            )

    if archive.engine.dialect.name == "postgresql":
        event.listen(archive.engine, "begin", limit)
