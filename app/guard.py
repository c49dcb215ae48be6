"""What every request must pass before it is routed, and the headers of every reply."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import problems
from app.dependencies import API, archive_of, bearer_of, is_api, logged_in, token_of
from app.health import PROBES
from skillratchet.archive import ArchiveUnavailableError
from skillratchet.config import Config

MOST_BYTES = 210 * 2**20  # the largest dataset, and its wrapping
MOST_BYTES_AT_THE_DOOR = 2**16  # for the forms that need no login
_BEHIND_THE_DOOR = (API, "/p/")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        public = config.public_url
        self._public_origin = public and "{0.scheme}://{0.netloc}".format(urlsplit(str(public)))
        names = [*config.allowed_hosts.split(","), (public and public.host) or "", "localhost"]
        self._names = {name.strip().lower() for name in names} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if path.startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(HEADERS | {"Cache-Control": caching})
            await send(message)

        most = MOST_BYTES if path.startswith(_BEHIND_THE_DOOR) else MOST_BYTES_AT_THE_DOOR
        if refusal := self._refusal(request) or await _refusal_of_body(request, most):
            return await problems.respond(request, refusal)(scope, receive, send_with_headers)
        return await RequestBodyLimitMiddleware(self._app, most)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> HTTPException | None:
        if request.scope["path"] not in PROBES and not self._is_ours(
            request.headers.get("host", "")
        ):
            return HTTPException(
                400,
                "This service does not answer to that host name. To allow it, set "
                "SKILLRATCHET_PUBLIC_URL or SKILLRATCHET_ALLOWED_HOSTS.",
            )
        if request.method not in ("GET", "HEAD") and not (
            is_api(request) or self._from_us(request)
        ):
            return HTTPException(403, "This form was not sent from one of our own pages.")
        return None

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name, so any bare address is safe."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or name.endswith(".localhost") or bool(ip_address(name))
        except ValueError:
            return False

    def _from_us(self, request: Request) -> bool:
        """No page can set these headers. Over plain HTTP a browser sends only the second."""
        if site := request.headers.get("sec-fetch-site"):
            return site == "same-origin"
        own = f"{request.url.scheme}://{request.headers.get('host')}"
        return request.headers.get("origin", "") in (own, self._public_origin)


async def _refusal_of_body(request: Request, most: int) -> Exception | None:
    """FastAPI reads a body before it asks who sent it, so a stranger could fill the disk."""
    length = int(request.headers.get("content-length", 0))  # the server has checked its form
    has_body = length or "transfer-encoding" in request.headers
    if has_body and request.scope["path"].startswith(_BEHIND_THE_DOOR):
        try:
            await run_in_threadpool(_identify, request, await bearer_of(request))
        except (HTTPException, ArchiveUnavailableError) as refusal:
            return refusal
    if length > most:
        limits = "200 MB for a dataset, or 50 MB for a skill" if most == MOST_BYTES else "64 KB"
        return HTTPException(413, f"The request is over the limit of {limits}.")
    return None


def _identify(request: Request, bearer: HTTPAuthorizationCredentials | None) -> None:
    with archive_of(request).session() as session:
        if is_api(request):
            token_of(session, bearer)
        else:
            logged_in(request, session)
