"""A run's versions under other models and harnesses."""

from typing import get_args

from fastapi import APIRouter, Response

from app.api import groups as api
from app.api.runs import get_run
from app.dependencies import CallerDep, ScopeDep
from app.pages.new_run import model_choices
from app.pages.screen import FieldsDep, ScreenDep, listed, parsed, ticked
from skillratchet.settings.groups import Portable, Transfer
from skillratchet.settings.harness import HarnessSettings

router = APIRouter(prefix="/runs/{id}/transfer")


@router.get("")
def transfer_page(id: str, screen: ScreenDep, scope: ScopeDep) -> Response:
    run = get_run(id, scope)
    own = run.settings.harness or HarnessSettings()
    others = () if own.frozen_skill or own.name == "kernel" else get_args(Portable)
    return screen.show(
        "transfer",
        run=run,
        table=api.get_transfer(id, scope),
        harnesses=dict.fromkeys([own.name, *others]),
        models=model_choices(scope),
    )


@router.post("")
def start(
    id: str, screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep
) -> Response:
    asked = {"targets": listed(fields, "targets"), "harnesses": ticked(fields, "harnesses")}
    body = parsed(Transfer, asked | {"max_usd": fields.get("max_usd")})
    api.start_transfer(id, body, scope, caller)
    return screen.go(f"/runs/{id}/transfer")
