"""Celery, used only to wake workers. What there is to do is in the archive."""

import logging
import sqlite3
import warnings
from collections.abc import Sequence
from contextlib import closing

from celery import Celery
from filelock import FileLock
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy as sqlalchemy_transport

from skillratchet.archive import ArchiveError
from skillratchet.config import Config

WAKE_TASK = "skillratchet.wake"
MOST_WAKE_UPS = 64  # a woken slot goes on until nothing is due, so more would add nothing
# A request that wakes a worker must not hang along with Redis.
REDIS_OPTIONS = {"socket_timeout": 3, "socket_connect_timeout": 3, "max_retries": 0}

log = logging.getLogger(__name__)
warnings.filterwarnings("ignore", ".*noload.*")  # kombu's own use of SQLAlchemy


class Queue:
    def __init__(self, config: Config) -> None:
        # As a transport option it would be passed on to create_engine, which refuses it.
        sqlalchemy_transport.Transport.polling_interval = 0.1
        self._config = config
        self.celery = Celery("skillratchet", broker=config.broker, set_as_current=False)
        self.celery.conf.update(
            broker_transport_options=REDIS_OPTIONS if config.broker.startswith("redis") else {},
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # only late acks: not ours
            worker_prefetch_multiplier=1,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
        )

    def prepare(self, queues: Sequence[str]) -> None:
        """Create the SQLite broker's tables and queues, over which new processes would race."""
        if not self._config.broker_url:
            with FileLock(self._config.file("broker.lock")), self.celery.connection() as broker:
                for queue in queues:
                    broker.default_channel.queue_declare(queue)

    def prune(self) -> None:
        """kombu only hides the messages that it has delivered from SQLite."""
        if not self._config.broker_url:
            with closing(sqlite3.connect(self._config.file("broker.db"))) as broker, broker:
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")

    def wake(self, queue: str, count: int = 1) -> None:
        try:
            for _ in range(min(count, MOST_WAKE_UPS)):
                self.celery.send_task(WAKE_TASK, queue=queue)
        except (OperationalError, ArchiveError) as error:
            log.warning("The broker took no message, so the sweeper will send it: %s", error)
