"""The inner runs of an outer loop, which pause, resume and end with it.

Whoever changes both locks the outer run first, so that two such changes cannot deadlock.
"""

from collections.abc import Sequence

from sqlalchemy import Select, or_, select, update
from sqlalchemy.orm import Session

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Run, utc_now
from skillratchet.records import ACTIVE, ENDED, Status

_FOLLOWERS: dict[Status, Sequence[Status]] = {"queued": ("paused",), "paused": ACTIVE}


def page(scope: Scope, outer: Run, window: Window) -> Page[Run]:
    query = scope.select(Run).where(Run.parent_id == outer.id)
    return scope.page(query, window, Run.created_at, Run.id)


def family(outer_id: str) -> Select[str]:
    both = or_(Run.id == outer_id, Run.parent_id == outer_id)
    return select(Run.id).where(both).correlate(None)


def follow(session: Session, outer_id: str, status: Status, reason: str | None) -> None:
    """Bring the inner runs into line with their outer run's new status."""
    followers = _FOLLOWERS.get(status, (*ACTIVE, "paused"))
    ending = {"status": "cancelled", "ended_at": utc_now()} if status in ENDED else {}
    values = {"status": status, "stop_reason": reason, "clock": None, "attempts": 0} | ending
    moved = update(Run).where(Run.parent_id == outer_id, Run.status.in_(followers))
    session.connection().execute(moved.values(values))


def pause_outer(session: Session, outer_id: str, cause: str) -> None:
    """What stopped one inner run would stop the others, and only a person can mend it."""
    active = update(Run).where(Run.id == outer_id, Run.status.in_(ACTIVE))
    paused = active.values(status="paused", stop_reason=cause, clock=None).returning(Run.id)
    if session.connection().scalar(paused):
        follow(session, outer_id, "paused", cause)


def forget_failed(session: Session, outer_id: str) -> None:
    """Their rollouts, if they still have no score, get new inner runs."""
    failed = update(Run).where(Run.parent_id == outer_id, Run.status == "failed")
    session.connection().execute(failed.values(idempotency_key=None))
