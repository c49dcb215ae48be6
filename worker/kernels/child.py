"""A forked, sandboxed process that answers calls, as its trusted parent sees it."""

import contextlib
import math
import os
import shutil
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self, get_args

from worker.kernels import confinement
from worker.kernels.errors import CandidateError, Failure, HostError
from worker.kernels.wire import Channel, Message
from worker.sandbox import libc

MAX_REASON = 4000
_START_SECONDS = 120
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "MemoryError", "bad_alloc")
_living: set["Child"] = set()


class Child:
    """`service` is made in the sandbox, and its methods are the calls.

    `seconds` is all the time that the child may take over all its calls.
    """

    def __init__(
        self,
        service: Callable[[], object],
        seconds: float,
        *,
        cores: set[int],
        gpu: bool = False,
        writable: Sequence[Path] = (),
    ) -> None:
        self._allowed = self._remaining = seconds
        self._folder = Path(tempfile.mkdtemp(prefix="kernel-"))
        self._log = os.memfd_create("log")
        ours, theirs = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            _detach(theirs, self._log, self._folder, cores)
            _serve(service, [self._folder, *writable], gpu)
        _living.add(self)
        theirs.close()
        self._channel = Channel(ours)

    def await_start(self) -> None:
        """No foreign code has run yet, so a failure here is the host's."""
        try:
            greeting = self._channel.receive(_START_SECONDS)
        except (EOFError, OSError) as error:
            raise HostError(f"a sandboxed process did not start: {self._output()}") from error
        if "reason" in greeting:
            raise HostError(greeting["reason"])

    def call(self, method: str, **arguments: Any) -> Message:
        self.send(method, **arguments)
        return self.receive()

    def send(self, method: str, **arguments: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` will say what became of it
            self._channel.send({"method": method, "arguments": arguments}, self._allowed)

    def receive(self, limit: float = math.inf) -> Message:
        start = time.monotonic()
        try:
            reply = self._channel.receive(min(limit, self._remaining))
        except TimeoutError:
            spent = f"{limit:.1f} s for one call" if limit < self._remaining else "its time limit"
            raise CandidateError("timeout", f"it ran past {spent}") from None
        except (EOFError, OSError):
            raise self._death() from None
        except (ValueError, RecursionError):
            raise CandidateError("rule", "it wrote to the evaluator's channel") from None
        self._remaining -= time.monotonic() - start
        if "failure" in reply:
            failure: Any = reply["failure"] if reply["failure"] in get_args(Failure) else "rule"
            raise CandidateError(failure, shorten(str(reply.get("reason"))))
        return reply

    def pause(self) -> None:
        """Stop all its threads and processes, so that it works only while its clock runs."""
        os.killpg(self.pid, signal.SIGSTOP)
        state = os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if state is None or state.si_code != os.CLD_STOPPED:
            raise self._death()

    def resume(self) -> None:
        os.killpg(self.pid, signal.SIGCONT)

    def kill(self) -> None:
        if self in _living:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            os.kill(self.pid, signal.SIGKILL)  # it may not have its own group yet

    def close(self) -> None:
        """Returns once all its processes are gone, and with them their work on the card."""
        self.kill()
        _living.discard(self)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.waitpid(-self.pid, 0)
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _death(self) -> CandidateError:
        self.kill()
        state = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        assert state is not None
        exited = state.si_code == os.CLD_EXITED
        cause = f"exit status {state.si_status}" if exited else signal.strsignal(state.si_status)
        return CandidateError("crash", f"its process ended ({cause})\n{self._output()}".strip())

    def _output(self) -> str:
        start = max(0, os.fstat(self._log).st_size - MAX_REASON // 2)
        return os.pread(self._log, MAX_REASON // 2, start).decode(errors="replace")


def adopt_orphans() -> None:
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)


def abandon_all() -> NoReturn:
    try:
        for child in list(_living):
            child.close()
    finally:
        os._exit(1)


def shorten(text: str) -> str:
    """Keeps both ends: a compiler's first error and a traceback's last line."""
    half = MAX_REASON // 2
    return text if len(text) <= MAX_REASON else f"{text[: half - 3]}\n...\n{text[3 - half :]}"


def _detach(connection: socket.socket, log: int, folder: Path, cores: set[int]) -> None:
    """Keep nothing of the parent's: not its channels, its lock or its process group."""
    try:
        os.setpgid(0, 0)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.sched_setaffinity(0, cores)
        for source, target in ((log, 1), (log, 2), (connection.fileno(), 3)):
            os.dup2(source, target, inheritable=target != 3)
        os.closerange(4, os.sysconf("SC_OPEN_MAX"))
        os.chdir(folder)
        os.environ.update(HOME=str(folder), TMPDIR=str(folder))
        tempfile.tempdir = None
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _serve(make_service: Callable[[], object], writable: list[Path], gpu: bool) -> NoReturn:
    try:
        channel = Channel(socket.socket(fileno=3))
        try:
            confinement.confine(writable, gpu=gpu)
        except OSError as error:
            channel.send({"reason": f"kernels are refused, as no sandbox works here: {error}"})
            raise
        service = make_service()
        channel.send({})
        while True:
            channel.send(_reply(service, channel.receive()))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reply(service: object, call: Message) -> Message:
    try:
        return getattr(service, call["method"])(**call["arguments"]) or {}
    except CandidateError as error:
        return {"failure": error.failure, "reason": shorten(str(error))}
    except Exception as error:
        reason = describe(error)
        failure = "memory" if any(sign in reason for sign in _OUT_OF_MEMORY) else "crash"
        return {"failure": failure, "reason": reason}


def describe(error: BaseException) -> str:
    """The traceback, without the frames of the evaluator and of libraries."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename in ("problem.py", "solution.py")]
    lines = [*traceback.format_list(theirs), *traceback.format_exception_only(error)]
    return shorten("".join(lines).strip())
