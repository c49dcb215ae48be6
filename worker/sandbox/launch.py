"""Start a command's warden, and turn its report into an outcome.

Orders and report travel over one socket. The warden ends everything when that socket closes, which
is how a cancelled command stops, and how one stops when the worker is killed.
"""

import asyncio
import marshal
import socket
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Any, cast

from worker.sandbox.endpoint import Forwarder
from worker.sandbox.plan import Plan
from worker.sandbox.types import Endpoint, LimitName, Limits, Outcome, SandboxError

_GRACE_SECONDS = 30
_CHUNK = 1 << 16


async def launch(
    warden: list[str], plan: Plan, stdin: bytes, limits: Limits, endpoint: Endpoint | None
) -> tuple[Outcome, bool]:
    """Also says whether the workspace is now over its disk limit."""
    control, theirs = socket.socketpair()
    control.setblocking(False)

    async def run_to_end() -> tuple[Outcome, bool]:
        with control:
            with theirs:
                process = await _start(warden, theirs.fileno())
            return await _Session(process, control, limits, Forwarder(endpoint)).finish(plan, stdin)

    # The start is shielded too: cancelled there, asyncio kills bwrap and then waits for ever on
    # pipes that the orphaned warden holds.
    work = asyncio.create_task(run_to_end())
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        _stop(control)
        await asyncio.shield(asyncio.gather(work, return_exceptions=True))
        raise


def _stop(control: socket.socket) -> None:
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)


async def _start(warden: list[str], control: int) -> Process:
    return await asyncio.create_subprocess_exec(
        *warden,
        str(control),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env={},
        cwd="/",
        pass_fds=[control],
        start_new_session=True,  # so that it is still there to clean up if our group is killed
    )


class _Session:
    def __init__(
        self, process: Process, control: socket.socket, limits: Limits, forwarder: Forwarder
    ) -> None:
        self._process = process
        self._control = control
        self._limits = limits
        self._forwarder = forwarder
        self._flooded = False
        self._started = time.monotonic()

    async def finish(self, plan: Plan, stdin: bytes) -> tuple[Outcome, bool]:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        try:
            async with asyncio.timeout(self._limits.seconds + _GRACE_SECONDS):
                report, stdout, stderr, _ = await asyncio.gather(
                    self._exchange(plan),
                    self._read(process.stdout),
                    self._read(process.stderr),
                    _feed(process.stdin, stdin),
                )
                await process.wait()
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()
            raise SandboxError("The sandbox stopped answering.") from None
        finally:
            await self._forwarder.close()
        self._forwarder.check()
        return self._outcome(report, stdout, stderr)

    async def _exchange(self, plan: Plan) -> str:
        orders: dict[str, Any] = dict(plan)
        report = b""
        # If the warden never started, its stderr says why.
        with suppress(ConnectionError):
            await asyncio.get_running_loop().sock_sendall(self._control, marshal.dumps(orders))
            while True:
                await _readable(self._control)
                data, listeners, _, _ = socket.recv_fds(self._control, _CHUNK, 1)
                if not data:
                    break
                report += data
                for listener in listeners:
                    self._forwarder.serve(socket.socket(fileno=listener))
        return report.decode().strip()

    async def _read(self, stream: asyncio.StreamReader) -> bytes:
        kept = bytearray()
        while chunk := await stream.read(_CHUNK):
            room = int(self._limits.output_bytes) - len(kept)
            kept += chunk[:room]
            if len(chunk) > room:
                self._flooded = True
                _stop(self._control)
        return bytes(kept)

    def _outcome(self, report: str, stdout: bytes, stderr: bytes) -> tuple[Outcome, bool]:
        if not report:
            cause = stderr[-500:].decode(errors="replace").strip()
            raise SandboxError(f"The sandbox failed (status {self._process.returncode}): {cause}")
        exit_code, *hit = report.split()
        limit = "output" if self._flooded else cast(LimitName, hit[0]) if hit else None
        seconds = time.monotonic() - self._started
        return Outcome(int(exit_code), stdout, stderr, limit, seconds), "disk" in hit


async def _feed(pipe: asyncio.StreamWriter, data: bytes) -> None:
    with suppress(ConnectionError):  # a command need not read its input
        pipe.write(data)
        await pipe.drain()
    pipe.close()


async def _readable(channel: socket.socket) -> None:
    loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), channel.fileno()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
