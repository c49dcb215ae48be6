"""Move files in and out of folders that untrusted code has written to.

Every step of a path is opened from its parent's descriptor and never through a link, so a command
that is still running cannot redirect it either.
"""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from worker.sandbox.types import Collected, File

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_MAX_DEPTH = 40


class RefusedFileError(OSError):
    def __init__(self, reason: str) -> None:
        super().__init__(0, reason)


def read(root: Path, parts: Sequence[str], max_bytes: int) -> File:
    with _opened(root, parts[:-1]) as folder:
        return _read_entry(folder, parts[-1], max_bytes)


def write(root: Path, parts: Sequence[str], file: File, user: int | None) -> None:
    with _opened(root, parts[:-1], create=True, user=user) as folder:
        with suppress(FileNotFoundError):
            os.unlink(parts[-1], dir_fd=folder)
        created = os.open(parts[-1], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        with os.fdopen(created, "wb") as stream:
            stream.write(file.content)
            os.fchmod(created, 0o755 if file.executable else 0o644)
            hand_over(created, user)


def collect(root: Path, parts: Sequence[str], max_bytes: int, max_files: int) -> Collected:
    found = Collected({}, {})
    with _opened(root, parts) as top:
        for count, (path, folder, name) in enumerate(_walk(top, "", found.skipped)):
            if count >= max_files:
                found.skipped[path] = f"it and the rest are past the first {max_files} entries"
                break
            try:
                if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                    found.files[path] = _read_entry(folder, name, max_bytes)
                    max_bytes -= len(found.files[path].content)
            except OSError as error:
                found.skipped[path] = str(error.strerror)
    return found


def make_room(root: Path, parts: Sequence[str], user: int | None) -> None:
    """Leave real folders along this path and nothing at its end. No command may be running."""
    for depth in range(1, len(parts)):
        step = root.joinpath(*parts[:depth])
        step.parent.chmod(0o755)
        if step.is_symlink() or not step.is_dir():
            remove(step)
            step.mkdir()
            hand_over(step, user)
    root.joinpath(*parts[:-1]).chmod(0o755)
    remove(root.joinpath(*parts))


def remove(path: Path) -> None:
    """No command may be running in it."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # locked folders, or more levels than Python can descend
        subprocess.run(["/bin/chmod", "-R", "u+rwx", path], capture_output=True)
        subprocess.run(["/bin/rm", "-rf", path], capture_output=True)


def hand_over(target: Path | int, user: int | None) -> None:
    if user is not None:
        os.chown(target, user, user)


@contextmanager
def _opened(
    root: Path, parts: Sequence[str], *, create: bool = False, user: int | None = None
) -> Iterator[int]:
    folder = os.open(root, _FOLDER)
    try:
        for name in parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            parent, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(parent)
            hand_over(folder, user)
        yield folder
    finally:
        os.close(folder)


def _read_entry(folder: int, name: str, max_bytes: int) -> File:
    _check_plain(os.lstat(name, dir_fd=folder), max_bytes)
    opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(opened, "rb") as stream:
        status = os.fstat(opened)
        _check_plain(status, max_bytes)  # it may have been swapped since the first look
        return File(stream.read(status.st_size), bool(status.st_mode & stat.S_IXUSR))


def _check_plain(status: os.stat_result, max_bytes: int) -> None:
    if stat.S_ISLNK(status.st_mode):
        raise RefusedFileError("it is a link")
    if not stat.S_ISREG(status.st_mode):
        raise RefusedFileError("it is not a regular file")
    if status.st_size > max_bytes:
        raise RefusedFileError(f"it has {status.st_size} bytes, and there is room for {max_bytes}")


def _walk(folder: int, prefix: str, skipped: dict[str, str]) -> Iterator[tuple[str, int, str]]:
    for name in sorted(os.listdir(folder)):
        path = prefix + os.fsencode(name).decode(errors="replace")
        if path != prefix + name:
            skipped[path] = "its name is not UTF-8"
            continue
        yield path, folder, name
        try:
            if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                yield from _descend(folder, name, path, skipped)
        except OSError as error:
            skipped[path] = str(error.strerror)


def _descend(
    parent: int, name: str, path: str, skipped: dict[str, str]
) -> Iterator[tuple[str, int, str]]:
    if path.count("/") >= _MAX_DEPTH:
        raise RefusedFileError(f"it is more than {_MAX_DEPTH} folders deep")
    folder = os.open(name, _FOLDER, dir_fd=parent)
    try:
        yield from _walk(folder, path + "/", skipped)
    finally:
        os.close(folder)
