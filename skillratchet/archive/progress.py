"""How the worker that holds a run's lease moves it on."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from skillratchet.archive import inner_runs, leases, runs, skills, trials
from skillratchet.archive.database import wake_after_commit
from skillratchet.archive.leases import Lease
from skillratchet.archive.scope import Scope
from skillratchet.archive.tables import Json, Run, Step, utc_now
from skillratchet.records import ACTIVE, ENDED, Status, StepRecord
from skillratchet.skills import Skill


def store_candidate(scope: Scope, run: Run, skill: Skill, parent: str) -> None:
    skills.store_version(scope, run.skill_id, skill, parent, run.id)


def commit(scope: Scope, /, lease: Lease, step: StepRecord | None, **columns: Any) -> None:
    """A step and the state that follows it become true together, and only once."""
    number = {"step": step.number} if step else {}
    leases.write(scope.session, lease, attempts=1, **number, **columns)
    trials.forget(scope.session, lease.id)
    if step:
        run = runs.get(scope, lease.id)
        totals = step.model_copy(update={"rollouts": run.rollouts, "usd": runs.usd_of(run)})
        record = totals.model_dump(mode="json")
        scope.session.add(Step(run_id=lease.id, number=step.number, record=record))


def let_go(scope: Scope, lease: Lease, waits_for: Sequence[Json] = ()) -> None:
    """Give up the lease and the slot. The run is due again once these trials have finished."""
    leases.release(scope.session, lease)
    trials.enqueue(scope, lease.id, waits_for)
    wake_after_commit(scope.session, "runs")


def stop(scope: Scope, lease: Lease, status: Status, values: Mapping[str, Any]) -> None:
    """Pause or end the run, unless a person has paused or cancelled it first."""
    leases.release(scope.session, lease, progress={})
    if status == "paused" and leases.predates_resume(scope.session, lease):
        wake_after_commit(scope.session, "runs")  # the next turn finds out if the cause remains
        return
    now, outer_id = scope.session.execute(
        select(Run.status, Run.parent_id).filter_by(id=lease.id)
    ).one()
    if now in ACTIVE:
        ended_at = utc_now() if status in ENDED else None
        leases.write(scope.session, lease, status=status, clock=None, ended_at=ended_at, **values)
        _tell_family(scope, lease.id, outer_id, status, values["stop_reason"])
    if status in ENDED:
        trials.forget(scope.session, lease.id)


def pause_all(session: Session, cause: str) -> int:
    """Pause every project's active runs, and say how many there were."""
    paused = update(Run).where(Run.status.in_(ACTIVE)).values(status="paused", clock=None)
    return session.connection().execute(paused.values(stop_reason=cause)).rowcount


def _tell_family(scope: Scope, id: str, outer_id: str | None, status: Status, reason: str) -> None:
    if outer_id and status == "paused":
        inner_runs.pause_outer(scope.session, outer_id, reason)
    elif outer_id:
        wake_after_commit(scope.session, "runs")
    else:
        inner_runs.follow(scope.session, id, status, reason)
        inner_runs.forget_failed(scope.session, id)
