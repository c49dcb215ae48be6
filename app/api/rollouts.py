"""A run's rollouts and model calls."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import JsonValue

from app.api.replies import Listing, View, attachment, listing
from app.dependencies import ScopeDep, WindowDep
from skillratchet.archive import blobs, results, runs
from skillratchet.archive.results import GridRow
from skillratchet.datasets import Split
from skillratchet.errors import NotFoundError
from skillratchet.grading import Grade
from skillratchet.outcome import Outcome
from skillratchet.settings.run import Role

router = APIRouter(prefix="/runs/{id}", tags=["rollouts"])


class RolloutView(View):
    rollout_key: str
    step: int
    version: str
    task_id: str
    split: Split
    repeat: int
    cached: bool
    grade: Grade | None
    error: str | None
    tokens: int
    seconds: float


class RolloutDetail(RolloutView):
    outcome: Outcome | None


class CallView(View):
    step: int
    role: Role
    model: str
    request: JsonValue
    reply: JsonValue
    usd: float | None
    created_at: datetime


class Grid(Listing[GridRow]):
    versions: list[str]


@router.get("/grid")
def get_grid(
    id: str, scope: ScopeDep, window: WindowDep, split: Split | None = None, changed: bool = False
) -> Grid:
    """Tasks by versions. `changed` keeps the tasks on which two versions differ."""
    run = runs.get(scope, id)
    rows = listing(results.grid(scope, run, split, changed, window), window, lambda row: row)
    return Grid(**dict(rows), versions=results.versions_run(scope, run, split))


@router.get("/rollouts")
def list_rollouts(
    id: str,
    scope: ScopeDep,
    window: WindowDep,
    version: str | None = None,
    task: str | None = None,
    split: Split | None = None,
) -> Listing[RolloutView]:
    run = runs.get(scope, id)
    found = runs.samples(scope, run, window, version=version, task_id=task, split=split)
    return listing(found, window, RolloutView.model_validate)


@router.get("/rollouts/{key}")
def get_rollout(id: str, key: str, scope: ScopeDep) -> RolloutDetail:
    sample, outcome = runs.sample_with_outcome(scope, runs.get(scope, id), key)
    return RolloutDetail(**RolloutView.model_validate(sample).model_dump(), outcome=outcome)


@router.get("/rollouts/{key}/files/{path:path}", response_class=Response)
def download_file(id: str, key: str, path: str, scope: ScopeDep) -> Response:
    """A file that the rollout made. A browser saves it and never shows it."""
    _, outcome = runs.sample_with_outcome(scope, runs.get(scope, id), key)
    if outcome is None or (file := outcome.files.get(path)) is None:
        raise NotFoundError(f"This rollout made no file {path!r}.")
    content, name = blobs.load(scope, [file.blob])[file.blob], path.rpartition("/")[2]
    return Response(content, headers=attachment(name), media_type="application/octet-stream")


@router.get("/calls")
def list_calls(
    id: str,
    scope: ScopeDep,
    window: WindowDep,
    role: Role | None = None,
    step: Annotated[int | None, Query(ge=0, le=10**9)] = None,
) -> Listing[CallView]:
    found = runs.calls(scope, runs.get(scope, id), window, role=role, step=step)
    return listing(found, window, CallView.model_validate)
