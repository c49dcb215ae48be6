"""What a child that runs a problem or a solution may touch."""

import errno
import fcntl
import os
import resource
import shutil
import site
import struct
import sys
from pathlib import Path

from worker.sandbox import landlock, libc, seccomp

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/localtime")
_LOADER = ("/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d")
_PROC = ("cpuinfo", "meminfo", "stat", "devices", "modules", "driver", "sys/vm", "filesystems")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")
_MAX_FILE_BYTES = 1 << 30
_CAPABILITY_VERSION = 0x20080522
_RETURN = 0x00050000  # seccomp's action that skips a call and returns the error added to it
_PRETEND, _DENY, _NOBODY_THERE = _RETURN, _RETURN | errno.EPERM, _RETURN | errno.ENOENT


def confine(writable: list[Path], *, gpu: bool) -> None:
    """For good, and before any thread starts. Raises OSError where there is no sandbox."""
    version = landlock.abi()
    if not version:
        raise OSError("this kernel has no Landlock (Linux 5.13 or newer, with it enabled)")
    _limit_resources()
    own = f"/proc/{os.getpid()}"  # CUDA names its threads there
    os.open(own, os.O_PATH)  # a rule on /proc lasts only while something holds the folder open
    cards = [str(path) for path in Path("/dev").glob("nvidia*")] if gpu else []
    landlock.confine(readable=_readable(), writable=[*writable, own], devices=[*_DEVICES, *cards])
    libc.call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
    no_mps = seccomp.rules("connect", _NOBODY_THERE)  # CUDA looks for that daemon as it starts
    seccomp.install(no_mps + _stay_pausable() + seccomp.beside_landlock(version))


def _stay_pausable() -> list[seccomp.Rule]:
    """No leaving the process group or the core, and no signal arranged to end a pause."""
    return [
        *seccomp.rules("setpgid setsid sched_setaffinity", _PRETEND),  # ninja insists on success
        *seccomp.rules("timer_create", _DENY),
        *seccomp.rules("fcntl", _DENY, (1, 0xFFFFFFFF, fcntl.F_SETSIG, True)),
    ]


def _limit_resources() -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = {
        resource.RLIMIT_DATA: memory // 2,
        resource.RLIMIT_FSIZE: _MAX_FILE_BYTES,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NICE: 0,
        resource.RLIMIT_RTPRIO: 0,
    }
    for kind, limit in limits.items():
        if not 0 <= resource.getrlimit(kind)[1] < limit:
            resource.setrlimit(kind, (limit, limit))
    Path("/proc/self/oom_score_adj").write_text("1000")


def _readable() -> list[str]:
    python = [sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()]
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    nvcc = shutil.which("nvcc")
    toolkit = [os.environ.get("CUDA_HOME"), nvcc and str(Path(nvcc).resolve().parents[1])]
    paths = [*_SYSTEM, *_LOADER, *(f"/proc/{name}" for name in _PROC), *python]
    return [path for path in (*paths, *libraries, *toolkit) if path and path.startswith("/")]
