"""One log line for each request."""

import logging
from time import monotonic

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.health import PROBES
from skillratchet import logs

log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith((*PROBES, "/static/")):
            return await self._app(scope, receive, send)
        began, status = monotonic(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_status)
        finally:
            with logs.about(status=status, ms=round(1000 * (monotonic() - began))):
                log.info("%s %s", scope["method"], _without_secret(scope["path"]))


def _without_secret(path: str) -> str:
    """The rest of these paths lets its reader in."""
    doors = [door for door in ("/login/", "/join/") if door in path]
    return f"{doors[0]}SECRET" if doors else path
