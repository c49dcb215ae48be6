"""Work that a run hands to other workers."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skillratchet.archive import leases
from skillratchet.archive.database import wake_after_commit
from skillratchet.archive.inner_runs import family
from skillratchet.archive.leases import Lease
from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import insert_new
from skillratchet.archive.tables import Json, Trial, utc_now


def enqueue(scope: Scope, run_id: str, trials: Sequence[Json]) -> None:
    """Each has a `key`, a `queue`, a `kind`, a `payload` and `needs`. A known key is left alone."""
    owners = {"project_id": scope.project_id, "run_id": run_id}
    insert_new(scope.session, Trial, [trial | owners for trial in trials])
    for queue, count in Counter(trial["queue"] for trial in trials).items():
        wake_after_commit(scope.session, queue, count)


def enqueue_alone(scope: Scope, kind: str, key: str, payload: Json) -> Trial:
    """A trial of no run. Whoever asked reads its result, so finished ones go after a day."""
    alone = (Trial.run_id.is_(None), Trial.bench_id.is_(None))
    old = (*alone, Trial.created_at < utc_now() - timedelta(days=1))
    scope.session.connection().execute(delete(Trial).where(*old))
    wake_after_commit(scope.session, "trials")
    return scope.add(Trial(key=key, queue="trials", kind=kind, payload=payload))


def get(scope: Scope, id: str) -> Trial:
    return scope.get(Trial, f"trial {id!r}", Trial.id == id)


def finished(session: Session, run_id: str, key: str) -> Trial | None:
    query = select(Trial).where(Trial.run_id == run_id, Trial.key == key, Trial.finished)
    return session.scalar(query)


def any_ended_in(session: Session, run_id: str, kind: str) -> bool:
    ended = select(Trial.id).where(Trial.run_id == run_id, Trial.error["kind"].as_string() == kind)
    return session.scalar(ended.limit(1)) is not None


def finish(session: Session, lease: Lease, result: Json | None, error: Json | None) -> None:
    if error and leases.predates_resume(session, lease):
        hand_over(session, lease, {"queue": lease.queue})  # to be run afresh
        return
    leases.release(session, lease, finished=True, result=result, error=error)
    if leases.count_due(session, "runs"):
        wake_after_commit(session, "runs")


def hand_over(session: Session, lease: Lease, work: Json) -> None:
    """The trial goes on as other work, on another `queue`. Whoever waits for it waits on."""
    leases.release(session, lease, **work)
    wake_after_commit(session, work["queue"])


def forget(session: Session, run_id: str) -> None:
    session.connection().execute(delete(Trial).where(Trial.run_id == run_id))


def forget_errors(session: Session, run_id: str) -> None:
    """Of this run and its inner runs, which then run those trials afresh."""
    failed = delete(Trial).where(Trial.run_id.in_(family(run_id)), Trial.error.is_not(None))
    session.connection().execute(failed)
