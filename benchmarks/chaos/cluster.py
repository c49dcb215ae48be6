"""A web process and three workers, and the faults that can strike them."""

import os
import random
import signal
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from benchmarks.chaos.provider import CALL_SECONDS
from skillratchet.archive import Archive, leases
from skillratchet.config import Config
from skillratchet.queue import MOST_WAKE_UPS, Queue
from tests.support import servers
from tests.support.api import wait_until
from tests.support.service import Machine, worker_of

WORKERS, SLOTS = 3, 4
LEASE_SECONDS = 4
AWAY_SECONDS = (0.5, 1.5 * LEASE_SECONDS)  # so that some outages outlast a lease
FROZEN_SECONDS = 2 * LEASE_SECONDS

Fault = Callable[[], None]


class Cluster:
    """On SQLite, with its broker in a second file."""

    def __init__(self, folder: Path, seed: int, stack: ExitStack, **urls: str) -> None:
        self._random, self._stack = random.Random(seed), stack
        self.config = Config(
            home=folder / "home", **{"database_url": None, "broker_url": None} | urls
        )
        machine = Machine(folder, lease_seconds=LEASE_SECONDS, call_seconds=CALL_SECONDS, **urls)
        self.api = stack.enter_context(machine.serving("web"))
        self.workers = [
            stack.enter_context(machine.background("worker", "--slots", SLOTS))
            for _ in range(WORKERS)
        ]
        self.archive, self._queue = Archive(self.config), Queue(self.config)
        stack.callback(self.archive.engine.dispose)

    @property
    def disruptions(self) -> list[Fault]:
        """The faults that may cut a call off."""
        return [self.kill_worker, self.freeze_worker, self.interrupt_database]

    @property
    def faults(self) -> list[Fault]:
        return [*self.disruptions, self.kill_web, self.wipe_broker, self.duplicate_messages]

    def kill_worker(self) -> None:
        _signal(self._a_worker(), signal.SIGKILL)

    def kill_web(self) -> None:
        _signal(wait_until(lambda: worker_of(self.api.process, "app")), signal.SIGKILL)

    def freeze_worker(self) -> None:
        """The next faults strike while it is frozen."""
        _signal(worker := self._a_worker(), signal.SIGSTOP)
        thaw = threading.Timer(FROZEN_SECONDS, _signal, (worker, signal.SIGCONT))
        thaw.start()
        self._stack.callback(thaw.join)

    def duplicate_messages(self) -> None:
        for queue in leases.QUEUES:
            self._queue.wake(queue, MOST_WAKE_UPS)

    def wipe_broker(self) -> None:
        with self._sqlite("broker.db") as broker:
            broker.execute("DELETE FROM kombu_message")

    def interrupt_database(self) -> None:
        """SQLite has no server to restart, so another program holds its lock instead."""
        with self._sqlite("archive.db") as archive:
            archive.execute("BEGIN IMMEDIATE")
            self._stay_away()

    def _a_worker(self) -> int:
        command = self._random.choice(self.workers)
        return wait_until(lambda: worker_of(command))

    def _stay_away(self) -> None:
        time.sleep(self._random.uniform(*AWAY_SECONDS))

    @contextmanager
    def _sqlite(self, name: str) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.config.file(name), timeout=60)) as file, file:
            yield file


class TeamCluster(Cluster):
    """On PostgreSQL and Redis."""

    def __init__(self, folder: Path, seed: int, stack: ExitStack) -> None:
        self._database = stack.enter_context(servers.postgresql_server())
        self._redis = stack.enter_context(servers.redis_server())
        urls = {"database_url": self._database.new_database(), "broker_url": self._redis.url}
        super().__init__(folder, seed, stack, **urls)

    @property
    def faults(self) -> list[Fault]:
        return [*super().faults, self.restart_broker]

    def wipe_broker(self) -> None:
        self._redis.client.flushall()

    def restart_broker(self) -> None:
        self._restart(self._redis, signal.SIGKILL)

    def interrupt_database(self) -> None:
        """SIGQUIT is PostgreSQL's immediate shutdown, after which it recovers as from a crash."""
        self._restart(self._database, signal.SIGQUIT)

    def _restart(self, server: servers.Server, how: signal.Signals) -> None:
        server.stop(how)
        self._stay_away()
        server.start()


def _signal(process: int, which: signal.Signals) -> None:
    with suppress(ProcessLookupError):  # killed while it was frozen
        os.kill(process, which)
