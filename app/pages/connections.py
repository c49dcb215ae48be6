"""Connections: adding, pricing and testing them."""

from typing import Annotated, get_args

from fastapi import APIRouter, Form, Response

from app.api import connections as api
from app.dependencies import AdminDep, ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import FieldsDep, PageDep, ScreenDep, parsed
from skillratchet.errors import BadInputError
from skillratchet.settings.connection import ConnectionSettings, Provider

router = APIRouter(prefix="/connections")


@router.get("")
def connections_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    found = api.list_connections(scope, window)
    return screen.show("connections", found=found, window=window, providers=get_args(Provider))


@router.post("")
def add(
    screen: ScreenDep, caller: AdminDep, fields: FieldsDep, scope: ScopeDep, archive: ArchiveDep
) -> Response:
    api.add_connection(_settings(fields), caller, scope, archive)
    return screen.go("/connections")


@router.post("/{id}")
def change(
    id: str,
    screen: ScreenDep,
    caller: AdminDep,
    fields: FieldsDep,
    scope: ScopeDep,
    archive: ArchiveDep,
) -> Response:
    api.change_connection(id, _settings(fields), caller, scope, archive)
    return screen.go("/connections")


@router.post("/{id}/tests")
def start_test(
    id: str,
    body: Annotated[api.ModelChoice, Form()],
    screen: ScreenDep,
    scope: ScopeDep,
    caller: CallerDep,
) -> Response:
    return screen.show("connection_test", id=id, test=api.start_test(id, body, scope, caller))


@router.get("/{id}/tests/{test}")
def follow_test(id: str, test: str, screen: ScreenDep, scope: ScopeDep) -> Response:
    return screen.show("connection_test", id=id, test=api.get_test(id, test, scope))


def _settings(fields: dict[str, str]) -> ConnectionSettings:
    """Each row of prices comes as the fields `ROW.model`, `ROW.input_per_million` and so on."""
    rows: dict[str, dict[str, str]] = {}
    for name in [name for name in fields if "." in name]:
        row, _, column = name.partition(".")
        rows.setdefault(row, {})[column] = fields.pop(name)
    if any("model" not in row for row in rows.values()):
        raise BadInputError("Name the model that a price is for, or clear its whole row.")
    prices = {row.pop("model"): row for row in rows.values()}
    return parsed(ConnectionSettings, {**fields, "prices": prices})
