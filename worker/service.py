"""The worker process: Celery slots that take due work, and a sweeper for work that lost its own."""

import logging
import socket
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress

from celery.exceptions import SecurityWarning, WorkerShutdown
from celery.signals import worker_shutting_down

from skillratchet.archive import Archive, ArchiveError, Session, deletion, leases, stalls, workers
from skillratchet.archive.leases import Lease
from skillratchet.archive.tables import new_id
from skillratchet.config import Config
from skillratchet.queue import WAKE_TASK, Queue
from worker import equipment, reserve
from worker.engine.turns import Turn

SWEEP_SECONDS = 1

log = logging.getLogger(__name__)
# Celery fears pickled messages run as root. Ours are JSON, and carry nothing.
warnings.filterwarnings("ignore", category=SecurityWarning)


class Service:
    def __init__(
        self, config: Config, queues: Sequence[str], slots: int, only_run: str | None = None
    ) -> None:
        self._queue = Queue(config)
        self._archive = Archive(config, self._queue.wake)
        stalls.end_stalled_writes(self._archive)
        self._queues, self._slots, self._only_run = queues, slots, only_run
        self._id, self._equipment = new_id(), equipment.serving(queues)
        self._held: list[Lease] = []
        self._claiming = threading.Lock()
        self._draining = threading.Event()

    def serve(self) -> None:
        """Until SIGTERM, on which calls in flight finish and the leases are handed back."""
        celery = self._queue.celery
        self._queue.prepare(leases.QUEUES)

        @celery.task(name=WAKE_TASK)  # type: ignore[untyped-decorator]
        def wake() -> None:
            try:
                self._work()
            except ArchiveError as error:
                log.warning("The archive takes no work for now: %s", getattr(error, "orig", error))

        worker_shutting_down.connect(self._drain, weak=False)
        sweeper = threading.Thread(target=self._keep_sweeping, daemon=True)
        sweeper.start()
        celery.Worker(
            pool="threads",
            concurrency=self._slots,
            queues=list(self._queues),
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        ).start()
        self._draining.set()
        sweeper.join()
        with suppress(ArchiveError), self._archive.session(write=True) as session:
            workers.check_out(session, self._id)

    def _drain(self, **_: object) -> None:
        """Called by Celery's signal handler. Its loop would take up to four seconds to notice."""
        asked_before = self._draining.is_set()
        self._draining.set()
        if not (asked_before or self._held):
            raise WorkerShutdown(0)

    def _work(self) -> None:
        while not self._draining.is_set() and (lease := self._claim()):
            try:
                Turn(self._archive, lease, self._draining).take()
            finally:
                self._held.remove(lease)

    def _claim(self) -> Lease | None:
        with self._claiming:
            with self._archive.session(write=True) as session:
                seconds = self._archive.config.lease_seconds
                queues, leave = self._open_queues(), self._needs_to_leave(session)
                lease = leases.claim(session, queues, seconds, self._only_run, leave, [*self._held])
            if lease:
                self._held.append(lease)
            return lease

    def _open_queues(self) -> list[str]:
        """A card times one kernel at a time, so a further `gpu` trial would only block a slot."""
        gpus = sum(card.device == "cuda" for card in self._equipment.cards)
        full = sum(lease.queue == "gpu" for lease in self._held) >= max(gpus, 1)
        return [queue for queue in self._queues if not (queue == "gpu" and full)]

    def _needs_to_leave(self, session: Session) -> set[str]:
        held = [lease.needs for lease in self._held]
        return self._equipment.leaves(workers.fleet(session), held)

    def _keep_sweeping(self) -> None:
        while not self._draining.is_set():
            try:
                reserve.tend(self._archive)
                self._sweep()
                deletion.tidy(self._archive)
            except Exception as error:  # without its sweeper, a worker would idle for ever
                log.warning("The sweeper will try again: %s", getattr(error, "orig", error))
            self._draining.wait(SWEEP_SECONDS)

    def _sweep(self) -> None:
        """Wake free slots for whatever is due: a lease expired, or a message was lost."""
        busy = len(self._held)
        with self._archive.session(write=True) as session:
            name = socket.gethostname()
            workers.check_in(
                session, self._id, name, self._queues, self._slots, busy, self._equipment
            )
            queues, leave = self._open_queues(), self._needs_to_leave(session)
            due = {q: leases.count_due(session, q, self._only_run, leave) for q in queues}
        for queue, count in due.items():
            self._queue.wake(queue, min(count, self._slots - busy))
        self._queue.prune()
