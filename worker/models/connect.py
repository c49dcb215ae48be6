"""Open a Remote. Importing an SDK takes seconds, so it happens on first use, and in a thread."""

import asyncio
import threading
from typing import TYPE_CHECKING

from worker.models.types import Endpoint

if TYPE_CHECKING:
    from worker.models.remote import Remote

_importing = threading.Lock()  # the SDKs' circular imports are not safe from two threads at once


async def connect(endpoint: Endpoint) -> "Remote":
    return await asyncio.to_thread(_connect, endpoint, endpoint.call_seconds)


def _connect(endpoint: Endpoint, timeout: float) -> "Remote":
    with _importing:
        from worker.models.remote import Remote

        return Remote(endpoint, timeout)
