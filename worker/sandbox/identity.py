"""Give up the worker's privileges, in the warden, before any untrusted code runs."""

from __future__ import annotations

import os
import struct
import sys

from worker.sandbox import libc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from worker.sandbox.plan import Plan

_SET_DUMPABLE, _SET_SECUREBITS, _SET_CHILD_SUBREAPER, _AMBIENT = 4, 28, 36, 47
_NO_SETUID_FIXUP, _AMBIENT_RAISE = 4, 2
_DAC_OVERRIDE, _DAC_READ_SEARCH = 1, 2
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)


def assume(plan: Plan) -> None:
    if sys.platform != "linux":
        return
    _volunteer_for_oom_killer()
    kept = None
    if plan["user"] is not None:
        if plan["backend"] == "landlock":
            kept = _passage_capability()
            libc.prctl(_SET_SECUREBITS, _NO_SETUID_FIXUP)
        _become(plan["user"])
    _keep_only(kept)
    libc.prctl(_SET_DUMPABLE, 0)  # the command has our user id, and must not open our memory
    libc.prctl(_SET_CHILD_SUBREAPER, 1)


def _volunteer_for_oom_killer() -> None:
    """If memory runs out between two samples, the kernel picks the command, not the worker."""
    with open("/proc/self/oom_score_adj", "wb") as score:
        score.write(b"1000")


def _passage_capability() -> int:
    """Without mounts, the way to Python may lead through a folder that only root can enter.

    Landlock still decides what may be opened. Containers have only the wider of the two.
    """
    with open("/proc/self/status", "rb") as status:
        held = int(status.read().split(b"\nCapPrm:")[1].split()[0], 16)
    return _DAC_READ_SEARCH if held >> _DAC_READ_SEARCH & 1 else _DAC_OVERRIDE


def _become(user: int) -> None:
    for stream in (0, 1, 2):
        os.fchmod(stream, 0o666)  # or the new user could not open /dev/stdout
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def _keep_only(capability: int | None) -> None:
    mask = 0 if capability is None else 1 << capability
    libc.call("capset", _CAPABILITY_HEADER, struct.pack("6I", mask, mask, mask, 0, 0, 0))
    if capability is not None:
        libc.prctl(_AMBIENT, _AMBIENT_RAISE, capability)
