"""Keeping a lease alive, and hearing when its work is no longer wanted."""

import asyncio
import logging
import threading
from collections.abc import Awaitable
from contextvars import copy_context
from time import monotonic
from typing import Self, TypeVar

from skillratchet.archive import Archive, ArchiveError, leases
from skillratchet.archive.leases import Lease, LeaseLostError
from skillratchet.records import Progress
from worker.engine.signals import Interrupted

T = TypeVar("T")
BEAT_SECONDS = 0.5
GRACE_SECONDS = 10  # for calls in flight to come back, once the work is to stop

log = logging.getLogger(__name__)


class Heartbeat:
    """Beats from a thread, so that a busy event loop cannot lose the lease."""

    def __init__(self, archive: Archive, lease: Lease, draining: threading.Event) -> None:
        self.progress = Progress()
        self._archive, self._lease, self._draining = archive, lease, draining
        self._unwanted = False
        self._renewed_at = monotonic()
        self._over = threading.Event()

    def __enter__(self) -> Self:
        self._beat()
        in_context = copy_context().run  # so that its log lines name the run
        self._thread = threading.Thread(target=in_context, args=[self._keep_beating], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    @property
    def stopping(self) -> bool:
        expired = monotonic() - self._renewed_at > self._archive.config.lease_seconds
        self._unwanted |= expired or self._draining.is_set()
        return self._unwanted

    def check(self) -> None:
        if self.stopping:
            raise Interrupted

    async def watch(self, work: Awaitable[T]) -> T:
        """Run the work, and cut it off if it does not stop by itself when asked."""
        task = asyncio.ensure_future(work)
        while not task.done() and not self.stopping:
            await asyncio.wait([task], timeout=BEAT_SECONDS)
        await asyncio.wait([task], timeout=GRACE_SECONDS)
        if task.done():
            return task.result()
        task.cancel()
        await asyncio.wait([task])
        raise Interrupted

    def _keep_beating(self) -> None:
        while not self._over.wait(min(BEAT_SECONDS, self._archive.config.lease_seconds / 4)):
            self._beat()

    def _beat(self) -> None:
        shown = {"progress": self.progress.model_dump()} if self._lease.queue == "runs" else {}
        began = monotonic()
        try:
            with self._archive.session(write=True) as session:
                seconds = self._archive.config.lease_seconds
                self._unwanted |= not leases.renew(session, self._lease, seconds, **shown)
            self._renewed_at = began
        except LeaseLostError:
            self._unwanted = True
        except ArchiveError as error:
            log.warning("Missed a heartbeat of %s: %s", self._lease.id, error)
