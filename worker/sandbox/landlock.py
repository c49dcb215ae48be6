"""Confine the calling thread, and all that it starts, to a list of paths.

Call it before starting threads, and follow it with `seccomp.confine(abi())`: Landlock alone leaves
UDP, unix sockets and file metadata open. Files that are already open stay usable.
"""

import os
import stat
import struct
import sys
from collections.abc import Iterable, Iterator

from worker.sandbox import libc

AnyPath = str | os.PathLike[str]

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL_DEVICE = 1 << 14, 1 << 15
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEVICE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = ~(_MAKE_DEVICE | _IOCTL_DEVICE)
_DEVICE = _READ_FILE | _READ_DIR | _WRITE_FILE | _TRUNCATE | _IOCTL_DEVICE
_RIGHTS_KNOWN = {1: 13, 2: 14, 3: 15, 4: 15}  # by ABI; 16 from then on
_TCP_BIND_AND_CONNECT = _ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def abi() -> int:
    """The kernel's Landlock version, or 0 where it has none."""
    if sys.platform != "linux":
        return 0
    try:
        return libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def confine(
    *,
    readable: Iterable[AnyPath],
    writable: Iterable[AnyPath] = (),
    devices: Iterable[AnyPath] = (),
    hidden: Iterable[AnyPath] = (),
) -> None:
    """Allow these paths and nothing else, for good. Raises OSError where Landlock is missing.

    `devices` may be read, written and sent ioctls. `hidden` paths are cut out of the readable
    folders that hold them. A path that does not exist is skipped.
    """
    version = abi()
    handled = (1 << _RIGHTS_KNOWN.get(version, 16)) - 1
    holes = [os.path.realpath(path) for path in hidden]
    visible = [part for path in readable for part in _around(os.path.realpath(path), holes)]
    ruleset = _create_ruleset(version, handled)
    try:
        for paths, rights in ((visible, _READ), (writable, _WRITE), (devices, _DEVICE)):
            for path in paths:
                _allow(ruleset, path, rights & handled)
        libc.forbid_new_privileges()
        libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _create_ruleset(version: int, handled: int) -> int:
    network = _TCP_BIND_AND_CONNECT if version >= 4 else 0
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0
    attributes = struct.pack("=QQQ", handled, network, scopes)
    return libc.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def _around(path: str, holes: list[str]) -> Iterator[str]:
    """Landlock has no deny rule, so a folder with a hole is allowed entry by entry."""
    if path in holes:
        return
    if not any(hole.startswith(path.rstrip("/") + "/") for hole in holes):
        yield path
        return
    for entry in list(os.scandir(path)):
        if not entry.is_symlink():
            yield from _around(entry.path, holes)


def _allow(ruleset: int, path: AnyPath, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except (FileNotFoundError, PermissionError):
        return
    try:
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FILE_RIGHTS
        rule = struct.pack("=Qi", rights, target)
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    finally:
        os.close(target)
