"""Telling a full disk from other faults."""

import errno
import shutil
from pathlib import Path

LEAST_FREE_BYTES = 2**20  # with less than this, a disk counts as full

# How a file, SQLite and PostgreSQL each say so.
_SIGNS = {
    "errno": (errno.ENOSPC, errno.EDQUOT),
    "sqlite_errorname": ("SQLITE_FULL",),
    "sqlstate": ("53100",),
}


def caused(error: BaseException | None) -> bool:
    """Whether a full disk is behind this error."""
    if error is None:
        return False
    says_so = any(getattr(error, name, None) in codes for name, codes in _SIGNS.items())
    return says_so or caused(error.__cause__)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def is_full(folder: Path) -> bool:
    return free_bytes(folder) < LEAST_FREE_BYTES


def advice(holding: object) -> str:
    return f"The disk that holds {holding} is full. Free some space, then resume the run."
