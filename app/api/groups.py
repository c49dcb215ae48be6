"""Several runs from one request: a comparison of methods, and the transfer of a run's versions."""

from fastapi import APIRouter
from pydantic import BaseModel

from app.dependencies import CallerDep, ScopeDep
from app.run_view import RunView
from app.transfer import TransferTable, transfer_table
from skillratchet import groups
from skillratchet.archive import events, runs
from skillratchet.archive.tables import Run
from skillratchet.settings.groups import MethodComparison, Transfer

router = APIRouter(prefix="/runs", tags=["groups of runs"])


class Group(BaseModel):
    tag: str
    runs: list[RunView]


@router.post("/compare", status_code=201)
def start_comparison(body: MethodComparison, scope: ScopeDep, caller: CallerDep) -> Group:
    """A run for each method and seed, all with one budget. Read them at /runs/compare?tag=."""
    group = _group(groups.submit_comparison(scope, body, caller.name))
    action = f"started {len(group.runs)} runs of {group.runs[0].skill_name} to compare methods"
    events.record(scope, caller.name, action, f"runs/compare?tag={group.tag}")
    return group


@router.post("/{id}/transfer", status_code=201)
def start_transfer(id: str, body: Transfer, scope: ScopeDep, caller: CallerDep) -> Group:
    """Evaluates no skill, the seed and the best version with each target in each harness."""
    group = _group(groups.submit_transfer(scope, runs.get(scope, id), body, caller.name))
    action = f"started {len(group.runs)} evaluations for the transfer of run {id}"
    events.record(scope, caller.name, action, f"runs/{id}/transfer")
    return group


@router.get("/{id}/transfer")
def get_transfer(id: str, scope: ScopeDep) -> TransferTable:
    return transfer_table(scope, runs.get(scope, id))


def _group(started: list[Run]) -> Group:
    return Group(tag=started[0].tags[0].name, runs=[RunView.of(run) for run in started])
