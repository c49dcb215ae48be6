"""A run: following it live, and steering it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from app.api import runs as api
from app.dependencies import AdminDep, ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import FieldsDep, ScreenDep, listed, parsed
from app.run_report import story
from app.run_view import RunView
from skillratchet.archive import comments, runs
from skillratchet.archive.briefs import BriefAnswer
from skillratchet.settings.team import Caps, NewComment, Tags

router = APIRouter(prefix="/runs/{id}")
router.get("/best.zip")(api.download_best)

_MOVES = {"pause": api.pause_run, "resume": api.resume_run, "cancel": api.cancel_run}


@router.get("")
def run_page(id: str, screen: ScreenDep, scope: ScopeDep, by: str = "", seen: str = "") -> Response:
    """With `seen`, the page asks for news. It gets just its meters, unless the run has moved on."""
    run = runs.get(scope, id)
    state = f"{run.status}-{run.phase}-{run.step}"
    if seen == state:
        return screen.show("run_pulse", run=RunView.in_full(scope, run), state=state)
    steerable = comments.can_steer(run)
    response = screen.show(
        "run", state=state, steerable=steerable, **story(scope, run, by == "cost")
    )
    if seen:
        response.headers.update({"HX-Retarget": "#live", "HX-Reselect": "#live"})
    return response


@router.post("/budget")
def raise_budget(
    id: str, screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep
) -> Response:
    api.raise_budget(id, parsed(Caps, fields), scope, caller)
    return screen.go(f"/runs/{id}")


@router.post("/brief")
def answer_brief(
    id: str, screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep
) -> Response:
    answer = api.approve_brief if fields.pop("answer", "") == "approve" else api.decline_brief
    answer(id, scope, caller, parsed(BriefAnswer, fields))
    return screen.go(f"/runs/{id}")


@router.post("/tags")
def set_tags(id: str, screen: ScreenDep, fields: FieldsDep, scope: ScopeDep) -> Response:
    api.set_tags(id, parsed(Tags, {"tags": listed(fields, "tags")}), scope)
    return screen.go(f"/runs/{id}")


@router.post("/comments")
def comment(
    id: str,
    body: Annotated[NewComment, Form()],
    screen: ScreenDep,
    scope: ScopeDep,
    caller: CallerDep,
) -> Response:
    api.add_comment(id, body, scope, caller)
    return screen.go(f"/runs/{id}")


@router.post("/delete")
def delete_run(id: str, screen: ScreenDep, caller: AdminDep, archive: ArchiveDep) -> Response:
    api.delete_run(id, caller, archive)
    return screen.go("/")


@router.post("/{move}")
def move_run(
    id: str,
    move: Literal["pause", "resume", "cancel"],
    screen: ScreenDep,
    scope: ScopeDep,
    caller: CallerDep,
) -> Response:
    _MOVES[move](id, scope, caller)
    return screen.go(f"/runs/{id}")
