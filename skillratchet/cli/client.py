"""The REST API, as the commands call it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import httpx

from skillratchet.cli.processes import Child
from skillratchet.errors import BadInputError, ServiceError

Json = dict[str, Any]


class Client:
    def __init__(
        self,
        url: str,
        token: str,
        *,
        remote: bool = False,
        children: Sequence[Child] = (),
        on_run: Callable[[str], None] | None = None,
    ) -> None:
        """`on_run` hands a run to a worker that was started for that run alone."""
        self.url, self.remote = url.rstrip("/"), remote
        self.children, self.on_run = children, on_run
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(300, connect=10),
            trust_env=remote,  # a proxy has no way to our own loopback
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, f"{self.url}/api/v1{path}", **options)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise ServiceError(f"Cannot reach the service at {self.url}: {error}") from None
        if response.is_success:
            return response
        problem = response.headers.get("content-type") == "application/problem+json"
        detail = (
            response.json()["detail"] if problem else f"{self.url} said {response.status_code}."
        )
        raise BadInputError(detail) if response.is_client_error else ServiceError(detail)

    def get(self, path: str, **parameters: Any) -> Json:
        reply: Json = self.request("GET", path, params=parameters).json()
        return reply

    def post(self, path: str, **options: Any) -> Json:
        reply: Json = self.request("POST", path, **options).json()
        return reply

    def items(self, path: str, offset: int | None = 0) -> Iterator[Json]:
        while offset is not None:
            page = self.get(path, offset=offset)
            yield from page["items"]
            offset = page["next_offset"]
