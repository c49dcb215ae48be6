"""Connections. A key goes in and never comes out."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.replies import Listing, View, listing
from app.dependencies import AdminDep, ArchiveDep, CallerDep, ScopeDep, WindowDep
from skillratchet.archive import connections, events, trials, workers
from skillratchet.errors import NotFoundError
from skillratchet.settings.base import Settings
from skillratchet.settings.connection import ConnectionSettings, PriceSettings, Provider

router = APIRouter(prefix="/connections", tags=["connections"])


class ConnectionView(View):
    id: str
    name: str
    provider: Provider
    base_url: str | None
    api_version: str | None
    has_key: bool
    max_concurrency: int | None
    requests_per_minute: int | None
    prices: dict[str, PriceSettings]
    created_at: datetime


class ModelChoice(Settings):
    model: str = Field(min_length=1, max_length=200, description="Without the connection's name.")


class TestView(BaseModel):
    id: str
    status: Literal["queued", "unserved", "passed", "failed"]  # unserved: no worker takes trials
    reply: str | None = None
    seconds: float | None = None
    usd: float | None = None
    error: str | None = None


@router.post("", status_code=201)
def add_connection(
    body: ConnectionSettings, caller: AdminDep, scope: ScopeDep, archive: ArchiveDep
) -> ConnectionView:
    """For admins alone, since the server fetches a connection's address."""
    events.record(scope, caller.name, f"added the connection {body.name}", "connections")
    return ConnectionView.model_validate(connections.create(scope, body, archive.cipher))


@router.get("")
def list_connections(scope: ScopeDep, window: WindowDep) -> Listing[ConnectionView]:
    return listing(connections.page(scope, window), window, ConnectionView.model_validate)


@router.get("/{id}")
def get_connection(id: str, scope: ScopeDep) -> ConnectionView:
    return ConnectionView.model_validate(connections.get(scope, id))


@router.put("/{id}")
def change_connection(
    id: str, body: ConnectionSettings, caller: AdminDep, scope: ScopeDep, archive: ArchiveDep
) -> ConnectionView:
    """Leave `api_key` out to keep the stored key."""
    events.record(scope, caller.name, f"changed the connection {body.name}", "connections")
    return ConnectionView.model_validate(connections.update(scope, id, body, archive.cipher))


@router.post("/{id}/tests", status_code=202)
def start_test(id: str, body: ModelChoice, scope: ScopeDep, caller: CallerDep) -> TestView:
    """A worker makes one small call. Ask for the test until it has passed or failed."""
    model = f"{connections.get(scope, id).name}:{body.model.strip()}"
    events.record(scope, caller.name, f"tested {model}", "connections")
    trial = trials.enqueue_alone(scope, "connection_test", id, {"model": model})
    return get_test(id, trial.id, scope)


@router.get("/{id}/tests/{test}")
def get_test(id: str, test: str, scope: ScopeDep) -> TestView:
    trial = trials.get(scope, test)
    if trial.key != id:
        raise NotFoundError(f"This connection has no test {test!r}.")
    if trial.error:
        return TestView(id=test, status="failed", error=trial.error["message"])
    if trial.result:
        return TestView(id=test, status="passed", **trial.result)
    served = trial.queue in workers.served_queues(scope.session)
    return TestView(id=test, status="queued" if served else "unserved")
