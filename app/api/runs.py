"""Runs: starting, following and steering them."""

from typing import Annotated

from fastapi import APIRouter, Header

from app.api.replies import Listing, ZipResponse, listing, zipped
from app.dependencies import CallerDep, ScopeDep, WindowDep
from app.run_view import RunView
from skillratchet import submission
from skillratchet.archive import history, runs, skills
from skillratchet.records import StepRecord
from skillratchet.settings.run import RunSettings

router = APIRouter(prefix="/runs", tags=["runs"])


@router.post("", status_code=201)
def start_run(
    body: RunSettings,
    scope: ScopeDep,
    caller: CallerDep,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> RunView:
    """Sent again with the same `Idempotency-Key`, it returns the run that it started before."""
    return RunView.in_full(scope, submission.submit(scope, body, caller.name, idempotency_key))


@router.post("/estimate")
def estimate_run(body: RunSettings, scope: ScopeDep) -> submission.Plan:
    """The settings that such a run would use, and what it should cost. Starts nothing."""
    return submission.plan(scope, body)


@router.get("")
def list_runs(scope: ScopeDep, window: WindowDep) -> Listing[RunView]:
    return listing(history.search(scope, history.RunFilter(), window), window, RunView.of)


@router.get("/{id}")
def get_run(id: str, scope: ScopeDep) -> RunView:
    return RunView.in_full(scope, runs.get(scope, id))


@router.get("/{id}/steps")
def list_steps(id: str, scope: ScopeDep, window: WindowDep) -> Listing[StepRecord]:
    return listing(runs.steps(scope, runs.get(scope, id), window), window, lambda step: step)


@router.get("/{id}/best.zip", response_class=ZipResponse)
def download_best(id: str, scope: ScopeDep) -> ZipResponse:
    return zipped(skills.load(scope, runs.get(scope, id).best_version))


@router.post("/{id}/pause")
def pause_run(id: str, scope: ScopeDep, caller: CallerDep) -> RunView:
    return RunView.in_full(scope, runs.pause(scope, id, caller.name))


@router.post("/{id}/resume")
def resume_run(id: str, scope: ScopeDep) -> RunView:
    return RunView.in_full(scope, runs.resume(scope, id))


@router.post("/{id}/cancel")
def cancel_run(id: str, scope: ScopeDep, caller: CallerDep) -> RunView:
    return RunView.in_full(scope, runs.cancel(scope, id, caller.name))
