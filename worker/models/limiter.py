"""Find how many calls a connection admits at once, and keep the whole process to that.

Runs live in threads with an event loop each, so the state is under a thread lock.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from worker.models.types import Endpoint

FIRST_LIMIT = 16
MIN_PROBE_GAP, MAX_PROBE_GAP = 8, 128  # successes between tries of one more call, after refusals
EPISODE_GAP = 4  # this many successes after a refusal end its episode


@dataclass(eq=False)
class _Waiter:
    wake: asyncio.Future[None]
    admitted: bool = False

    def notify(self) -> None:
        if not self.wake.done():
            self.wake.set_result(None)


class Limiter:
    """Grows by one call a success until refused, then probes for more ever more rarely."""

    def __init__(self) -> None:
        self.last_success = 0.0
        self.held_until = 0.0
        self._lock = threading.Lock()
        self._ceilings: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._waiters: deque[_Waiter] = deque()
        self._limit = FIRST_LIMIT
        self._in_flight = self._successes = self._refusals = self._since_refusal = 0
        self._probe_gap = 1
        self._next_start = 0.0

    @property
    def in_flight(self) -> int:
        return self._in_flight

    def join(self, user: object, max_concurrency: int) -> None:
        """The connection's ceiling is the highest that any present user states."""
        with self._lock:
            self._ceilings[user] = max_concurrency

    def leave(self, user: object) -> None:
        with self._lock:
            self._ceilings.pop(user, None)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        waiter = _Waiter(asyncio.get_running_loop().create_future())
        with self._lock:
            self._waiters.append(waiter)
            self._admit()
        try:
            await waiter.wake
            yield
        finally:
            with self._lock:
                if waiter.admitted:
                    self._in_flight -= 1
                else:
                    with suppress(ValueError):
                        self._waiters.remove(waiter)
                self._admit()

    async def pace(self, requests_per_minute: int | None) -> None:
        """Wait out a hold, and keep starts evenly spaced under a stated rate."""
        with self._lock:
            now = time.monotonic()
            start = max(now, self.held_until, self._next_start)
            if requests_per_minute:
                self._next_start = start + 60 / requests_per_minute
        if start > now:
            await asyncio.sleep(start - now)

    def succeeded(self) -> None:
        with self._lock:
            self.last_success = time.monotonic()
            self._since_refusal += 1
            if self._since_refusal >= EPISODE_GAP:
                self._refusals = 0
            self._successes += 1
            wanted = self._waiters and self._limit < self._ceiling()
            if wanted and self._successes >= self._probe_gap:
                self._limit += 1
                self._successes = 0
                self._probe_gap = max(1, self._probe_gap // 2)

    def refused(self, seconds: float) -> None:
        """Report a 429 from inside a slot, with the time that its caller will now wait."""
        with self._lock:
            self._refusals += 1
            self._since_refusal = 0
            if self._refusals == 1:
                return  # a lone refusal is noise; a real limit soon refuses again
            others = self._in_flight - 1
            self._limit = max(1, min(self._limit, others))
            self._successes = 0
            if not others:  # refused though alone: a limit on rate, which only time lifts
                self.held_until = time.monotonic() + seconds
                self._probe_gap = 1
            elif self._refusals == 2:
                self._probe_gap = min(MAX_PROBE_GAP, max(MIN_PROBE_GAP, self._probe_gap * 8))

    def _ceiling(self) -> int:
        return max(self._ceilings.values(), default=1)

    def _admit(self) -> None:
        while self._waiters and self._in_flight < min(self._limit, self._ceiling()):
            waiter = self._waiters.popleft()
            with suppress(RuntimeError):  # its loop has closed
                waiter.wake.get_loop().call_soon_threadsafe(waiter.notify)
                waiter.admitted = True
                self._in_flight += 1


_limiters: dict[tuple[str | None, ...], Limiter] = {}


def limiter_for(endpoint: Endpoint) -> Limiter:
    """Models share a limiter when they share an address and a key, or a local server."""
    server = endpoint.model if endpoint.provider == "local" else endpoint.base_url
    return _limiters.setdefault((endpoint.provider, server, endpoint.api_key), Limiter())
