"""What works on this machine, and what to do about what does not."""

import os
from collections.abc import Callable
from importlib.util import find_spec

from kombu.exceptions import OperationalError

from skillratchet.archive import workers
from skillratchet.cli import hosting
from skillratchet.cli.models import KEY_VARIABLES
from skillratchet.config import Config
from skillratchet.errors import ServiceError
from skillratchet.queue import Queue


def examine() -> int:
    """Returns 1 if the service cannot run. What is merely optional never fails it."""
    status = 0
    for name, check in CHECKS.items():
        try:
            print(f"{name:14}{check()}")
        except ServiceError as error:
            print(f"{name:14}FAILED: {error}")
            status = 1
    return status


def _archive() -> str:
    url = hosting.open_archive().engine.url
    return url.set(query={}).render_as_string(hide_password=True)


def _broker() -> str:
    with Queue(Config()).celery.connection() as broker:
        try:
            broker.ensure_connection(max_retries=0)
        except OperationalError as error:
            raise ServiceError(f"The broker cannot be reached: {error}") from None
        return str(broker.as_uri())


def _workers() -> str:
    with hosting.open_archive().session() as session:
        alive = [f"{worker.name} ({worker.queues})" for worker in workers.alive(session)]
    return ", ".join(alive) or "none running"


def _keys() -> str:
    names = [name for names in KEY_VARIABLES.values() for name in names if os.environ.get(name)]
    return ", ".join(names) or "none in the environment"


def _extra(name: str, module: str) -> Callable[[], str]:
    advice = f'not installed: pip install ".[{name}]" in the checkout'
    return lambda: "installed" if find_spec(module) else advice


CHECKS: dict[str, Callable[[], str]] = {
    "archive": _archive,
    "broker": _broker,
    "workers": _workers,
    "model keys": _keys,
    "local models": _extra("local", "xllamacpp"),
    "kernels": _extra("kernels", "torch"),
}
