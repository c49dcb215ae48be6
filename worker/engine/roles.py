"""The model behind each of a run's roles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from skillratchet.archive import Archive, Scope, connections
from skillratchet.prices import Price
from skillratchet.settings.connection import Provider
from worker.models import Endpoint, Reply, Request
from worker.models.client import Model

TOKENS_PER_IMAGE = 5000  # above what providers charge for the largest that they accept
TOKENS_OF_FRAMING = 500  # chat markup, and the preamble that providers add for tools


@dataclass(frozen=True)
class RoleModel:
    name: str  # CONNECTION:MODEL
    endpoint: Endpoint
    price: Price | None
    model: Model

    @property
    def identity(self) -> tuple[str | None, ...]:
        """What makes two connections give the same answers."""
        endpoint = self.endpoint
        return endpoint.provider, endpoint.base_url, endpoint.api_version, endpoint.model

    def usd(self, reply: Reply) -> float | None:
        if self.price is None:
            return None
        return self.price.cost(reply.input_tokens, reply.output_tokens, reply.cached_tokens)

    def most_usd(self, request: Request) -> float:
        """The most that this request can cost. No token is shorter than a byte."""
        if self.price is None:
            return 0
        text = request.model_dump_json(exclude={"messages": {"__all__": {"images"}}})
        images = sum(len(message.images) for message in request.messages)
        read = len(text.encode()) + images * TOKENS_PER_IMAGE + TOKENS_OF_FRAMING
        return self.price.cost(read, request.max_tokens)


def connect(
    scope: Scope, archive: Archive, name: str, concurrency: int, on_progress: Callable[[str], None]
) -> RoleModel:
    connection, model = connections.resolve(scope, name)
    endpoint = Endpoint(
        provider=cast(Provider, connection.provider),
        model=model,
        base_url=connection.base_url,
        api_key=archive.cipher.decrypt(key) if (key := connection.encrypted_key) else None,
        api_version=connection.api_version,
        max_concurrency=connection.max_concurrency or concurrency,
        requests_per_minute=connection.requests_per_minute,
        call_seconds=archive.config.call_seconds,
    )
    price = connections.price_of(connection, model)
    return RoleModel(name, endpoint, price, Model(endpoint, on_progress))
