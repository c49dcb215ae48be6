"""Fork the warden, confine the child and turn it into the command."""

from __future__ import annotations

import os
import resource
import signal
import socket
import sys
import warnings  # noqa: F401  (execvpe imports it, and by then the way to it may be shut)

from worker.sandbox import chmod, landlock, libc, seccomp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from worker.sandbox.plan import Plan

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not all of /proc, where every process's command line is on show.
_MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu")
_SETTINGS = ("/etc/passwd", "/etc/group", "/etc/ssl/openssl.cnf")
_SET_PARENT_DEATH_SIGNAL = 1
_CONFINED = b"confined"
# The kernel's cap lies a little above ours, so that a sample can see ours being passed.
_SPARE_PROCESSES, _SPARE_FOR_NEIGHBOURS = 8, 1024
_OPEN_FILES = 4096


def start(plan: Plan) -> tuple[int, list[int]]:
    """The command's process id, and the descriptor on which its chmod calls arrive, if they do."""
    ours, theirs = socket.socketpair()
    leader = os.fork()
    if leader == 0:
        try:
            socket.send_fds(theirs, [_CONFINED], _confine(plan))
            _execute(plan)
        except BaseException as error:
            theirs.sendall(repr(error).encode())
        finally:
            os._exit(1)
    theirs.close()
    with ours:
        message, listeners, _, _ = socket.recv_fds(ours, 4096, 1)
    if not message.startswith(_CONFINED):
        sys.exit(f"the command could not be confined: {message.decode(errors='replace')}")
    return leader, listeners


def _confine(plan: Plan) -> list[int]:
    os.setsid()
    os.umask(0o022)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(ignored, signal.SIG_DFL)
    _cap(resource.RLIMIT_CORE, 0)
    _cap(resource.RLIMIT_NOFILE, _OPEN_FILES)
    _cap(resource.RLIMIT_FSIZE, plan["file_bytes"])
    if plan["backend"] == "seatbelt":
        return []
    _cap(resource.RLIMIT_NPROC, _process_cap(plan))
    libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if plan["backend"] == "bubblewrap":
        seccomp.install(seccomp.KERNEL)
        return []
    landlock.confine(
        readable=[*plan["readable"], *_MACHINE_FACTS, *_SETTINGS],
        writable=plan["writable"],
        devices=_DEVICES,
        hidden=plan["hidden"],
    )
    return [seccomp.install(chmod.RULES + seccomp.beside_landlock(landlock.abi()))]


def _process_cap(plan: Plan) -> int:
    if plan["user"] is not None or plan["backend"] == "bubblewrap":
        return plan["processes"] + _SPARE_PROCESSES
    # Here the kernel counts all that the user runs, other rollouts included.
    with open("/proc/loadavg", "rb") as load:
        running = int(load.read().split()[3].split(b"/")[1])
    return running + plan["processes"] + _SPARE_FOR_NEIGHBOURS


def _cap(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _execute(plan: Plan) -> None:
    """A program that cannot start is the code's failure, with the codes that a shell gives."""
    culprit = os.fsencode(plan["cwd"])
    try:
        os.chdir(culprit)
        culprit = plan["command"][0]
        os.execvpe(culprit, plan["command"], plan["env"])
    except OSError as error:
        os.write(2, culprit[:200] + f": {error.strerror}\n".encode())
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
