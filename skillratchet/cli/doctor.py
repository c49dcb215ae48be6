"""What works on this machine, and what to do about what does not."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec

from kombu.exceptions import OperationalError

from skillratchet.archive import workers
from skillratchet.cli import hosting
from skillratchet.cli.models import KEY_VARIABLES
from skillratchet.config import Config
from skillratchet.errors import ServiceError
from skillratchet.queue import Queue
from skillratchet.settings.harness import PROGRAMS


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


def require_own_worker() -> None:
    with hosting.open_archive().session() as session:
        if socket.gethostname() not in {worker.name for worker in workers.alive(session)}:
            raise ServiceError("No worker of this host has been heard from lately.")
    _broker()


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


def _sandbox() -> str:
    """The self-tests belong to the worker, which this package does not import."""
    command = [sys.executable, "-P", "-m", "worker.sandbox"]
    tried = subprocess.run(command, capture_output=True, text=True)
    refusal = ["none works, so runs that need code will pause"] if tried.returncode else []
    return f"\n{'':14}".join([*refusal, *(tried.stdout or tried.stderr).splitlines()])


def _agents() -> str:
    found = [name for name, program in PROGRAMS.items() if shutil.which(program)]
    return ", ".join(found) or f"none of {', '.join(PROGRAMS.values())} is on PATH"


def _extra(name: str, module: str) -> Callable[[], str]:
    advice = f'not installed: pip install ".[{name}]" in the checkout'
    return lambda: "installed" if find_spec(module) else advice


CHECKS: dict[str, Callable[[], str]] = {
    "archive": _archive,
    "broker": _broker,
    "workers": _workers,
    "model keys": _keys,
    "sandbox": _sandbox,
    "agents": _agents,
    "local models": _extra("local", "xllamacpp"),
    "kernels": _extra("kernels", "torch"),
}
