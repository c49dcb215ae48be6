"""Runs: starting, following and steering them."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Header

from app.api.replies import Listing, View, ZipResponse, listing, zipped
from app.dependencies import AdminDep, ArchiveDep, Caller, CallerDep, ScopeDep, WindowDep
from app.run_view import RunView
from skillratchet import submission
from skillratchet.archive import Scope, briefs, comments, deletion, events, history, runs, skills
from skillratchet.archive.briefs import BriefAnswer
from skillratchet.archive.tables import Run
from skillratchet.records import StepRecord
from skillratchet.settings.run import RunSettings
from skillratchet.settings.team import Caps, NewComment, Tags

router = APIRouter(prefix="/runs", tags=["runs"])


class CommentView(View):
    id: str
    author: str
    text: str
    steers: bool
    created_at: datetime


@router.post("", status_code=201)
def start_run(
    body: RunSettings,
    scope: ScopeDep,
    caller: CallerDep,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> RunView:
    """Sent again with the same `Idempotency-Key`, it returns the run that it started before."""
    repeated = idempotency_key and runs.with_idempotency_key(scope, idempotency_key)
    run = submission.submit(scope, body, caller.name, idempotency_key)
    return RunView.in_full(scope, run) if repeated else _recorded(scope, caller, "started", run)


@router.post("/estimate")
def estimate_run(body: RunSettings, caller: CallerDep, archive: ArchiveDep) -> submission.Plan:
    """The settings that such a run would use, and what it should cost. Starts nothing."""
    with archive.scope(caller.project_id) as scope:  # only reads, so it blocks no writer
        plan = submission.plan(scope, body)
        if (estimate := plan.report.estimate) and (pace := history.pace_of(scope, plan.settings)):
            estimate.minutes = pace * (estimate.search_rollouts + estimate.test_rollouts) / 60
    return plan


@router.get("/{id}")
def get_run(id: str, scope: ScopeDep) -> RunView:
    return RunView.in_full(scope, runs.get(scope, id))


@router.delete("/{id}", status_code=204)
def delete_run(id: str, caller: AdminDep, archive: ArchiveDep) -> None:
    """An ended run, with its traces and files. Its versions stay, as does what other runs use."""
    with archive.scope(caller.project_id, write=True) as scope:
        run = deletion.delete_run(scope, id, caller.name)
        events.record(scope, caller.name, f"deleted run {id} of {run.skill.name}")
    deletion.tidy(archive)


@router.get("/{id}/steps")
def list_steps(id: str, scope: ScopeDep, window: WindowDep) -> Listing[StepRecord]:
    return listing(runs.steps(scope, runs.get(scope, id), window), window, lambda step: step)


@router.get("/{id}/best.zip", response_class=ZipResponse)
def download_best(id: str, scope: ScopeDep) -> ZipResponse:
    return zipped(skills.load(scope, runs.get(scope, id).best_version))


@router.post("/{id}/pause")
def pause_run(id: str, scope: ScopeDep, caller: CallerDep) -> RunView:
    return _recorded(scope, caller, "paused", runs.pause(scope, id, caller.name))


@router.post("/{id}/resume")
def resume_run(id: str, scope: ScopeDep, caller: CallerDep) -> RunView:
    return _recorded(scope, caller, "resumed", runs.resume(scope, id))


@router.post("/{id}/cancel")
def cancel_run(id: str, scope: ScopeDep, caller: CallerDep) -> RunView:
    return _recorded(scope, caller, "cancelled", runs.cancel(scope, id, caller.name))


@router.post("/{id}/approve")
def approve_brief(
    id: str, scope: ScopeDep, caller: CallerDep, body: BriefAnswer | None = None
) -> RunView:
    """Let `harnessopt` carry out the brief that the run waits on."""
    run = briefs.answer(scope, id, caller.name, True, body or BriefAnswer())
    return _recorded(scope, caller, "approved the brief of", run)


@router.post("/{id}/decline")
def decline_brief(id: str, scope: ScopeDep, caller: CallerDep, body: BriefAnswer) -> RunView:
    """The optimizer writes another brief from the comment. To end the run, cancel it."""
    run = briefs.answer(scope, id, caller.name, False, body)
    return _recorded(scope, caller, "declined the brief of", run)


@router.post("/{id}/budget")
def raise_budget(id: str, body: Caps, scope: ScopeDep, caller: CallerDep) -> RunView:
    """Caps only go up, and count from the next step."""
    run = runs.get(scope, id)
    history.raise_caps(scope, run, body)
    return _recorded(scope, caller, "raised the budget of", run)


@router.put("/{id}/tags")
def set_tags(id: str, body: Tags, scope: ScopeDep) -> RunView:
    run = runs.get(scope, id)
    history.set_tags(run, body.tags)
    return RunView.in_full(scope, run)


@router.post("/{id}/comments", status_code=201)
def add_comment(id: str, body: NewComment, scope: ScopeDep, caller: CallerDep) -> CommentView:
    comment = comments.add(scope, runs.get(scope, id), caller.name, body.text, body.steers)
    return CommentView.model_validate(comment)


@router.get("/{id}/comments")
def list_comments(id: str, scope: ScopeDep, window: WindowDep) -> Listing[CommentView]:
    found = comments.page(scope, runs.get(scope, id), window)
    return listing(found, window, CommentView.model_validate)


def _recorded(scope: Scope, caller: Caller, verb: str, run: Run) -> RunView:
    events.record(scope, caller.name, f"{verb} run {run.id} of {run.skill.name}", f"runs/{run.id}")
    return RunView.in_full(scope, run)
