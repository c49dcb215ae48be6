"""The process that starts one command, watches its limits and ends all that it started.

It runs before every command, so it and its modules import as little as they can: no pathlib, typing
or json. It writes a report only when all went well; any exception is a fault of the sandbox.
"""

from __future__ import annotations

import marshal
import os
import select
import signal
import socket
import sys
import time

from worker.sandbox import chmod, command, identity, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from worker.sandbox.plan import Plan

_SAMPLE_SECONDS = 0.05
_REST_PER_WORK = 10  # on a large workspace, sample less often instead of taking a core


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[2]))
    control.set_inheritable(False)
    with control.makefile("rb") as orders:
        plan: Plan = marshal.load(orders)
    if plan["port"]:
        with socket.create_server(("127.0.0.1", plan["port"])) as listener:
            socket.send_fds(control, [b" "], [listener.fileno()])
    identity.assume(plan)
    control.sendall(Warden(plan, control).guard().encode())
    os._exit(0)


class Warden:
    def __init__(self, plan: Plan, control: socket.socket) -> None:
        self._plan = plan
        self._control = control.fileno()
        self._worker = os.getppid()
        self._exit_code: int | None = None
        self._disk_due = 0.0
        self._wakeups = _wake_on_child_exit()
        self._leader, self._chmods = command.start(plan)
        self._events = select.poll()
        for source in (self._control, self._wakeups, *self._chmods):
            self._events.register(source, select.POLLIN)

    def guard(self) -> str:
        """The exit code, and the names of the limits that were hit."""
        try:
            hit = self._watch()
        finally:
            self._end_all()
        if usage.disk(self._plan, []) > self._plan["disk_bytes"]:
            hit.append("disk")
        return " ".join([str(self._exit_code), *hit])

    def _watch(self) -> list[str]:
        deadline = time.monotonic() + self._plan["seconds"]
        due = time.monotonic() + _SAMPLE_SECONDS
        while self._wait(min(due, deadline) - time.monotonic()):
            others_remain = self._reap()
            if self._exit_code is not None:
                return self._exceeded() if others_remain else []
            if time.monotonic() >= deadline:
                return ["time"]
            if time.monotonic() >= due:
                if hit := self._exceeded():
                    return hit
                due = time.monotonic() + _SAMPLE_SECONDS
        return []

    def _wait(self, seconds: float) -> bool:
        """False once the worker has gone, or has asked to stop."""
        for source, event in self._events.poll(max(seconds, 0) * 1000):
            if source == self._control:
                return False
            if source == self._wakeups:
                os.read(source, 4096)
            elif event & select.POLLIN:
                chmod.answer(source, self._plan["writable"])
            else:
                self._events.unregister(source)
        return os.getppid() == self._worker  # a fork of a dead worker may hold the socket open

    def _exceeded(self) -> list[str]:
        family = usage.family(self._leader)
        if sum(member.threads for member in family) > self._plan["processes"]:
            return ["processes"]
        if usage.over_memory(family, self._plan["memory_bytes"]):
            return ["memory"]
        if time.monotonic() >= self._disk_due:
            before = time.process_time()
            if usage.disk(self._plan, family) > self._plan["disk_bytes"]:
                return ["disk"]
            self._disk_due = time.monotonic() + _REST_PER_WORK * (time.process_time() - before)
        return []

    def _reap(self) -> bool:
        """Whether any child is left. On Linux, orphans become our children."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._leader:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def _end_all(self) -> None:
        if sys.platform != "linux":
            self._kill_family()
        while self._reap():
            self._kill_family()
            time.sleep(0.001)

    def _kill_family(self) -> None:
        # A signal to a group also catches the child that is being forked at that moment.
        for group in {self._leader, *(member.group for member in usage.family(self._leader))}:
            try:
                os.killpg(group, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):
                continue


def _wake_on_child_exit() -> int:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    return reader
