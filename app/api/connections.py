"""Connections. A key goes in and never comes out."""

from datetime import datetime

from fastapi import APIRouter

from app.api.replies import Listing, View, listing
from app.dependencies import ArchiveDep, ScopeDep, WindowDep
from skillratchet.archive import connections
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


@router.post("", status_code=201)
def add_connection(
    body: ConnectionSettings, scope: ScopeDep, archive: ArchiveDep
) -> ConnectionView:
    return ConnectionView.model_validate(connections.create(scope, body, archive.cipher))


@router.get("")
def list_connections(scope: ScopeDep, window: WindowDep) -> Listing[ConnectionView]:
    return listing(connections.page(scope, window), window, ConnectionView.model_validate)


@router.get("/{id}")
def get_connection(id: str, scope: ScopeDep) -> ConnectionView:
    return ConnectionView.model_validate(connections.get(scope, id))


@router.put("/{id}")
def change_connection(
    id: str, body: ConnectionSettings, scope: ScopeDep, archive: ArchiveDep
) -> ConnectionView:
    """Leave `api_key` out to keep the stored key."""
    return ConnectionView.model_validate(connections.update(scope, id, body, archive.cipher))
