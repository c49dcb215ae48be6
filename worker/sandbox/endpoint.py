"""Join one loopback port inside the sandbox to the caller's unix socket.

The warden opens the port in the sandbox's own network and hands the listener out. So the socket's
file is never mounted, and nothing that forwards runs where the code could reach it.
"""

import asyncio
import socket
from collections.abc import Coroutine
from contextlib import suppress

from worker.sandbox.types import Endpoint, SandboxError

_MAX_CONNECTIONS = 64  # each costs the worker two descriptors
_CHUNK = 1 << 16


class Forwarder:
    def __init__(self, endpoint: Endpoint | None) -> None:
        self._endpoint = endpoint
        self._tasks: set[asyncio.Task[None]] = set()
        self._slots = asyncio.Semaphore(_MAX_CONNECTIONS)
        self._failure: OSError | None = None

    def serve(self, listener: socket.socket) -> None:
        self._start(self._accept(listener), listener)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def check(self) -> None:
        """An endpoint that was down is no fault of the code that needed it."""
        if self._failure:
            raise SandboxError(f"The sandbox's endpoint could not be reached: {self._failure}")

    def _start(self, work: Coroutine[None, None, None], owned: socket.socket) -> None:
        owned.setblocking(False)
        owned.set_inheritable(False)
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: owned.close())

    async def _accept(self, listener: socket.socket) -> None:
        while await self._slots.acquire():
            inner, _ = await asyncio.get_running_loop().sock_accept(listener)
            inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._start(self._join(inner), inner)

    async def _join(self, inner: socket.socket) -> None:
        assert self._endpoint
        try:
            with socket.socket(socket.AF_UNIX) as outer:
                outer.setblocking(False)
                await asyncio.get_running_loop().sock_connect(outer, str(self._endpoint.socket))
                await asyncio.gather(_copy(inner, outer), _copy(outer, inner))
        except OSError as error:
            self._failure = error
        finally:
            self._slots.release()


async def _copy(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, _CHUNK):
            await loop.sock_sendall(sink, chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
