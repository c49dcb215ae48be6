"""Measure what a command and its descendants use.

Memory is what they really hold. A cap on address space would stop Node and Bun, which reserve far
more than they touch, and would count each process alone.
"""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from worker.sandbox.plan import Plan

_PAGE = os.sysconf("SC_PAGE_SIZE")
_SMALLEST_ENTRY = 4096  # so that the disk limit also caps the number of files
_HELD = (b"RssAnon:", b"RssShmem:", b"VmSwap:")
_HELD_SHARE = (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:")


class Member:
    def __init__(self, pid: int, parent: int, group: int, threads: int, resident: int) -> None:
        self.pid, self.parent, self.group = pid, parent, group
        self.threads, self.resident = threads, resident


def family(leader: int) -> list[Member]:
    """The leader's group and every descendant of this process."""
    children: dict[int, list[Member]] = {}
    for member in _from_proc() if sys.platform == "linux" else from_ps():
        parent = os.getpid() if member.group == leader else member.parent
        children.setdefault(parent, []).append(member)
    found = children.pop(os.getpid(), [])
    for member in found:
        found.extend(children.pop(member.pid, []))
    own_group = os.getpgrp()
    return [member for member in found if member.group != own_group]


def _from_proc() -> Iterator[Member]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        if fields := _read(f"/proc/{name}/stat").rpartition(b")")[2].split():
            parent, group, threads, pages = (int(fields[index]) for index in (1, 2, 17, 21))
            yield Member(int(name), parent, group, threads, pages * _PAGE)


def from_ps() -> Iterator[Member]:
    with os.popen("/bin/ps -A -o pid= -o ppid= -o pgid= -o rss=") as table:
        for line in table:
            pid, parent, group, kilobytes = map(int, line.split())
            yield Member(pid, parent, group, 1, kilobytes * 1024)


def over_memory(members: list[Member], limit: int) -> bool:
    if sys.platform != "linux":
        return sum(member.resident for member in members) > limit
    folders = [_live_thread(member.pid) for member in members]
    held = [_total(f"{folder}/status", _HELD) for folder in folders]
    if sum(held) <= limit:
        return False
    # Forked processes share pages. Splitting those fairly is slow, so it is done only now.
    shares = (_total(f"{folder}/smaps_rollup", _HELD_SHARE) for folder in folders)
    return sum(share or whole for share, whole in zip(shares, held, strict=True)) > limit


def _live_thread(pid: int) -> str:
    """A process whose first thread has ended shows no memory or files of its own."""
    threads = _names(f"/proc/{pid}/task")
    has_ended = len(threads) > 1 and _read(f"/proc/{pid}/statm").startswith(b"0 ")
    return f"/proc/{pid}/task/{threads[-1]}" if has_ended else f"/proc/{pid}"


def _total(path: str, keys: tuple[bytes, ...]) -> int:
    lines = _read(path).split(b"\n")
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(keys))


def disk(plan: Plan, members: list[Member]) -> int:
    """Stops counting once past the limit. A folder that cannot be measured counts as past it."""
    used, limit = _nameless_files(members), plan["disk_bytes"]
    pending = list(plan["writable"])
    while pending and used <= limit:
        folder = pending.pop()
        try:
            if not (folder in plan["readable"] and _read_only(folder)):  # it may lie under /tmp
                used += _measure_folder(folder, pending)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return limit + 1
    return used


def _read_only(folder: str) -> bool:
    return bool(os.statvfs(folder).f_flag & os.ST_RDONLY)


def _measure_folder(folder: str, pending: list[str]) -> int:
    used = 0
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            used += max(status.st_size, _SMALLEST_ENTRY)
            if stat.S_ISDIR(status.st_mode):
                pending.append(entry.path)
    return used


def _nameless_files(members: list[Member]) -> int:
    """Files that were deleted while open, or made in memory, still take room."""
    sizes = {}
    for folder in (f"{_live_thread(member.pid)}/fd" for member in members):
        for descriptor in _names(folder):
            try:
                status = os.stat(f"{folder}/{descriptor}")
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:  # the process has ended
        return b""


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
