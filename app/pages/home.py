"""A project's first page, and its workers."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from app.api import examples, workers
from app.dependencies import CallerDep, ScopeDep
from app.pages.screen import ScreenDep
from skillratchet.archive import connections, datasets, history, skills
from skillratchet.archive.scope import Window

router = APIRouter()


@router.get("/")
def home(screen: ScreenDep, scope: ScopeDep) -> Response:
    has_runs = history.search(scope, history.RunFilter(), Window(0)).total
    return screen.go("/runs" if has_runs else "/start")


@router.get("/start")
def first_use(screen: ScreenDep, scope: ScopeDep) -> Response:
    return screen.show(
        "start",
        connections=connections.page(scope, Window(0)).total - 1,  # every project has `local`
        skills=skills.page(scope, Window(0)).total,
        datasets=datasets.page(scope, Window(0)).total,
        examples=examples.list_examples(screen.caller, Window()).items,
    )


@router.post("/examples/{name}")
def use_example(name: str, screen: ScreenDep, scope: ScopeDep, caller: CallerDep) -> Response:
    body = examples.add_example(name, scope, caller)
    chosen = {"example": name, "skill": body["skill"], "dataset": body["dataset"]}
    return screen.go(f"/runs/new?{urlencode(chosen)}")


@router.get("/workers")
def workers_page(screen: ScreenDep, scope: ScopeDep) -> Response:
    return screen.show("workers", **dict(workers.get_workers(scope)))
