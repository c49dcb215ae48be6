"""Make `chmod +x` work under Landlock, which cannot limit chmod to some folders.

The filter hands each call to the warden, which carries it out if the file is in the workspace.
"""

import errno
import fcntl
import os
import struct

from worker.sandbox import seccomp, syscalls

RULES = seccomp.rules("chmod fchmod fchmodat", seccomp.ASK_LISTENER)

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_REQUEST, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_AT_FDCWD, _PATH_MAX = -100 & 0xFFFFFFFF, 4096


def answer(listener: int, writable: list[str]) -> None:
    request = bytearray(_REQUEST.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, request)
        ticket, pid, _, call, _, _, *arguments = _REQUEST.unpack(request)
        failure = _carry_out(pid, call, arguments, writable)
        fcntl.ioctl(listener, _SEND, _RESPONSE.pack(ticket, 0, -failure, 0))
    except (FileNotFoundError, InterruptedError):  # the caller was interrupted, or has ended
        return


def _carry_out(pid: int, call: int, arguments: list[int], writable: list[str]) -> int:
    try:
        path, mode = _decode(pid, call, arguments)
        target = os.open(path, os.O_PATH)
        try:
            # Check and change the opened file, so that the path cannot be swapped in between.
            opened = f"/proc/self/fd/{target}"
            real = os.readlink(opened) + "/"
            if not any(real.startswith(folder + "/") for folder in writable):
                return errno.EPERM
            os.chmod(opened, mode & 0o777)
        finally:
            os.close(target)
    except OSError as error:
        return error.errno or errno.EPERM
    except (OverflowError, ValueError):
        return errno.EFAULT
    return 0


def _decode(pid: int, call: int, arguments: list[int]) -> tuple[bytes, int]:
    if call == syscalls.number("fchmod"):
        return _descriptor_path(pid, arguments[0]), arguments[1]
    folder, address, mode = (
        arguments[:3] if call == syscalls.number("fchmodat") else (_AT_FDCWD, *arguments[:2])
    )
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        path = os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0]
    if path.startswith(b"/proc/self/"):  # how the C library changes a file without following links
        path = path.replace(b"self", b"%d" % pid, 1)
    return os.path.join(_descriptor_path(pid, folder), path), mode


def _descriptor_path(pid: int, argument: int) -> bytes:
    descriptor = argument & 0xFFFFFFFF
    if descriptor == _AT_FDCWD:
        return b"/proc/%d/cwd" % pid
    return b"/proc/%d/fd/%d" % (pid, descriptor)
