"""Room on an embedded archive's disk, kept for recording that the disk is full."""

import logging
import os
from pathlib import Path

from skillratchet import disk
from skillratchet.archive import Archive, progress

RESERVE_BYTES = 8 * 2**20
ROOM_BYTES = 2 * RESERVE_BYTES  # more than spending the reserve can have freed

log = logging.getLogger(__name__)


def tend(archive: Archive) -> None:
    """On a full disk, spend the reserve on the calls in flight and on pausing the runs."""
    if archive.engine.dialect.name != "sqlite":
        return
    reserve = Path(f"{archive.engine.url.database}-reserve")
    if disk.is_full(reserve.parent):
        reserve.unlink(missing_ok=True)
        cause = disk.advice("the archive")
        with archive.session(write=True) as session:
            session.connection()  # takes the lock, in waiting for which room may have been made
            if disk.free_bytes(reserve.parent) <= ROOM_BYTES and progress.pause_all(session, cause):
                log.error(cause)
    elif not reserve.exists() and disk.free_bytes(reserve.parent) > ROOM_BYTES:
        reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros would be compressed away
