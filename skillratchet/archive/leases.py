"""Fenced leases. Every claim raises an epoch, and a write counts only under the newest one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Select, case, exists, func, literal, or_, select, update
from sqlalchemy.orm import Session, aliased

from skillratchet.archive.inner_runs import family
from skillratchet.archive.sql import Now
from skillratchet.archive.tables import Run, Trial
from skillratchet.records import ACTIVE, ENDED

QUEUES = ("runs", "gpu", "trials")  # in the order that a free slot serves them
SUSPECT = 2  # crashes in a row, after which work may be what causes them
LONGEST_TICK = 10  # seconds; workers tick far more often


class LeaseLostError(Exception):
    """Another worker has taken this work over."""


@dataclass(frozen=True)
class Lease:
    queue: str
    id: str
    project_id: str
    epoch: int
    attempts: int
    resumes: int | None  # of its run, if it has one
    needs: str

    @property
    def table(self) -> type[Run] | type[Trial]:
        return _table(self.queue)


def claim(
    session: Session,
    queues: Sequence[str],
    seconds: float,
    only_run: str | None = None,
    leave: Collection[str] = (),
    beside: Collection[Lease] = (),
) -> Lease | None:
    """Take the oldest work that is due on these queues, but no trial with a need in `leave`.

    A worker takes one suspect at a time, `beside` its other work, so that a step that kills it
    cannot take other runs along to their own last attempt.
    """
    wary = any(_is_suspect(session, lease) for lease in beside)
    for queue in (queue for queue in QUEUES if queue in queues):
        table = _table(queue)
        if id := session.scalar(_oldest(queue, only_run, frozenset(leave), wary)):
            taken = (
                update(table)
                .where(table.id == id)
                .values(
                    epoch=table.epoch + 1, attempts=table.attempts + 1, lease_until=Now() + seconds
                )
            )
            needs = Trial.needs if table is Trial else literal("")
            held = taken.returning(table.project_id, table.epoch, table.attempts, needs)
            project_id, epoch, attempts, need = session.execute(held).one()
            resumes = session.scalar(_resumes(table, id))
            return Lease(queue, id, project_id, epoch, attempts, resumes, need)
    return None


def count_due(
    session: Session, queue: str, only_run: str | None = None, leave: Collection[str] = ()
) -> int:
    due = select(func.count()).select_from(_table(queue)).where(*_due(queue, only_run, leave))
    return session.scalar(due) or 0


def write(session: Session, lease: Lease, **values: Any) -> None:
    """Update the leased row, or refuse the whole transaction if the lease has moved on."""
    table = lease.table
    held = update(table).where(table.id == lease.id, table.epoch == lease.epoch)
    statement = held.values(epoch=lease.epoch, **values).returning(table.id)
    if session.connection().scalar(statement) is None:
        raise LeaseLostError(lease.id)


def renew(session: Session, lease: Lease, seconds: float, **values: Any) -> bool:
    """Extend the lease. Says whether the work is still wanted: its run is not paused or ended."""
    run_id: str | None = lease.id
    if lease.table is Trial:
        run_id = session.scalar(select(Trial.run_id).where(Trial.id == lease.id))
    wanted = run_id is None or _tick(session, run_id)
    write(session, lease, lease_until=Now() + seconds, **values)
    return wanted


def release(session: Session, lease: Lease, **values: Any) -> None:
    if lease.table is Run:
        _tick(session, lease.id)
    write(session, lease, lease_until=0, attempts=0, **values)


def predates_resume(session: Session, lease: Lease) -> bool:
    """Then a person may have mended whatever went wrong with this work. It locks the run."""
    now = session.scalar(_resumes(lease.table, lease.id).with_for_update(read=True, of=Run))
    return now != lease.resumes


def _resumes(table: type[Run] | type[Trial], id: str) -> Select[int]:
    resumes = select(Run.resumes).where(table.id == id)
    return resumes.join(Trial, Trial.run_id == Run.id) if table is Trial else resumes


def _is_suspect(session: Session, lease: Lease) -> bool:
    """It is cleared as soon as it gets any further."""
    attempts = select(lease.table.attempts).where(lease.table.id == lease.id)
    return lease.attempts > SUSPECT and (session.scalar(attempts) or 0) > SUSPECT


def _table(queue: str) -> type[Run] | type[Trial]:
    return Run if queue == "runs" else Trial


@lru_cache(maxsize=64)  # building it takes longer than running it
def _oldest(queue: str, only_run: str | None, leave: frozenset[str], wary: bool) -> Select[str]:
    table = _table(queue)
    oldest = select(table.id).where(*_due(queue, only_run, leave)).order_by(table.created_at)
    oldest = oldest.where(table.attempts < SUSPECT) if wary else oldest
    return oldest.limit(1).with_for_update(skip_locked=True, of=table)


def _due(queue: str, only_run: str | None, leave: Collection[str]) -> list[ColumnElement[bool]]:
    if queue == "runs":
        waits = exists().where(Trial.run_id == Run.id, ~Trial.finished)
        inner = aliased(Run)
        waits_for_runs = exists().where(inner.parent_id == Run.id, inner.status.not_in(ENDED))
        due = [Run.status.in_(ACTIVE), Run.lease_until < Now(), ~waits, ~waits_for_runs]
        return [*due, Run.id.in_(family(only_run))] if only_run else due
    due = [~Trial.finished, Trial.queue == queue, Trial.lease_until < Now(), _wanted()]
    due += [Trial.needs.not_in(sorted(leave))] if leave else []
    if only_run:  # a trial of no run is named by its own id
        due.append(or_(Trial.id == only_run, Trial.run_id.in_(family(only_run))))
    return due


def _wanted() -> ColumnElement[bool]:
    active = exists().where(Run.id == Trial.run_id, Run.status.in_(ACTIVE))
    return or_(Trial.run_id.is_(None), active)


def _tick(session: Session, run_id: str) -> bool:
    """Count the time since anyone last worked on an active run. A pause or an outage is free."""
    if outer_id := session.scalar(select(Run.parent_id).where(Run.id == run_id)):
        _tick(session, outer_id)
    gap = Now() - Run.clock
    worked = Run.seconds + case((gap < LONGEST_TICK, gap), else_=0)
    active = update(Run).where(Run.id == run_id, Run.status.in_(ACTIVE))
    ticked = active.values(status="running", seconds=worked, clock=Now()).returning(Run.id)
    return session.connection().scalar(ticked) is not None
