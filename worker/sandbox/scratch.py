"""Private folders that are removed after use, or by the next worker if this one is killed."""

import fcntl
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from worker.sandbox import files
from worker.sandbox.types import SandboxError

_UNASSIGNED_USERS = range(0x7000_0000, 0x7FFE_0000)
_UNASSIGNED_IN_CONTAINER = range(32768, 60000)


def scratch_root() -> Path:
    root = Path(tempfile.gettempdir()).resolve() / f"skillratchet-sandbox-{os.geteuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    status = root.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o77:
        raise SandboxError(f"{root} is not this user's private folder. Remove it, or set TMPDIR.")
    return root


@contextmanager
def private_folder(root: Path) -> Iterator[Path]:
    """Its lock marks it as in use. The kernel drops a lock however its holder dies."""
    with ExitStack() as held:
        with ExitStack() as stale, locked(root):
            for folder in root.iterdir():
                with suppress(OSError):
                    _own(folder, stale)
            folder = Path(tempfile.mkdtemp(dir=root))
            _own(folder, held)
        yield folder


def _own(folder: Path, stack: ExitStack) -> None:
    stack.enter_context(locked(folder, fcntl.LOCK_NB))
    stack.callback(files.remove, folder)


@contextmanager
def locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def spare_user() -> int | None:
    """For root, a user id of the workspace's own, so that the kernel counts its processes."""
    mapping = Path("/proc/self/uid_map")
    if os.geteuid() != 0 or not mapping.exists():
        return None
    spans = [[int(word) for word in line.split()] for line in mapping.read_text().splitlines()]
    for users in (_UNASSIGNED_USERS, _UNASSIGNED_IN_CONTAINER):
        if any(first <= users.start and users.stop <= first + count for first, _, count in spans):
            return secrets.choice(users)
    return None
