"""The one way to call a model: limited, retried, and the same for every provider."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from skillratchet.config import Config
from worker.models.connect import connect
from worker.models.limiter import limiter_for
from worker.models.local.backend import Local
from worker.models.retries import Retries, TransientError
from worker.models.types import Endpoint, ModelError, Reply, Request


def local_concurrency() -> int:
    """One call in the server's queue keeps it from idling."""
    return Config().local_slots + 1


class Backend(Protocol):
    async def ask(self, request: Request) -> Reply:
        """One attempt. Raises TransientError or ModelError."""

    async def aclose(self) -> None: ...


@dataclass
class _Tries:
    started: float = field(default_factory=time.monotonic)
    failures: int = 0
    attempts_used: int = 0
    timed_out: bool = False  # the latest attempt


class Model:
    """Use an instance from one event loop. Instances on one connection share its limits."""

    def __init__(
        self,
        endpoint: Endpoint,
        on_progress: Callable[[str], None] | None = None,
        retries: Retries | None = None,
    ) -> None:
        self.endpoint = endpoint
        self._on_progress = on_progress or (lambda line: None)
        self._retries = retries or Retries()
        self._backend: Backend | None = None
        self._opening = asyncio.Lock()
        concurrency = endpoint.max_concurrency
        if endpoint.provider == "local":
            concurrency = min(concurrency, local_concurrency())
        self._own_slots = asyncio.Semaphore(concurrency)
        self._limiter = limiter_for(endpoint)
        self._limiter.join(self, concurrency)

    async def ready(self) -> None:
        """Download, convert and start a local model. Other providers need nothing."""
        if self.endpoint.provider == "local":
            await self._open()

    async def complete(
        self, request: Request, on_timeout: Callable[[], Awaitable[None]] | None = None
    ) -> Reply:
        """`on_timeout` hears of each attempt that got no answer, and may be billed all the same."""
        backend = self._backend or await self._open()
        tries = _Tries()
        while True:
            tries.timed_out = False
            try:
                result = await self._try(backend, request, tries)
            finally:
                if tries.timed_out and on_timeout:  # it may wait for other calls, so holds no slot
                    await on_timeout()
            if isinstance(result, Reply):
                return result
            await asyncio.sleep(result)

    async def aclose(self) -> None:
        self._limiter.leave(self)
        backend, self._backend = self._backend, None
        if backend:
            await backend.aclose()

    async def _try(self, backend: Backend, request: Request, tries: _Tries) -> Reply | float:
        """The reply, or the seconds to wait before the next attempt."""
        async with self._own_slots, self._limiter.slot():
            await self._wait_for_turn(tries)
            try:
                reply = await backend.ask(request)
            except TransientError as failure:
                tries.timed_out = failure.timed_out
                return self._delay_after(failure, tries)
            self._limiter.succeeded()
            return reply

    async def _wait_for_turn(self, tries: _Tries) -> None:
        if self._limiter.held_until > self._deadline(tries):
            raise ModelError("unavailable", f"{self.endpoint.model} stays over its rate limit")
        await self._limiter.pace(self.endpoint.requests_per_minute)

    def _delay_after(self, failure: TransientError, tries: _Tries) -> float:
        tries.failures += 1
        tries.attempts_used += failure.attempts
        delay = self._retries.delay(tries.failures, failure.retry_after)
        if (failure.retry_after or 0) > self._retries.patience:
            raise ModelError("unavailable", f"{failure}; it asks for a wait of {delay:.0f} seconds")
        if failure.busy:
            self._limiter.refused(delay)
        # While other calls are being served, however slowly, the provider is merely busy.
        shut_out = failure.busy and self._limiter.in_flight == 1
        out_of_patience = shut_out and time.monotonic() + delay > self._deadline(tries)
        if out_of_patience or tries.attempts_used >= self._retries.attempts:
            raise ModelError("unavailable", f"{failure}; gave up after {tries.failures} attempts")
        return delay

    def _deadline(self, tries: _Tries) -> float:
        return max(tries.started, self._limiter.last_success) + self._retries.patience

    async def _open(self) -> Backend:
        async with self._opening:
            if self._backend is None and self.endpoint.provider == "local":
                self._backend = await Local.open(self.endpoint, self._on_progress)
            elif self._backend is None:
                self._backend = await connect(self.endpoint)
            return self._backend
