"""What people say about a run, and to it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Comment, Run
from skillratchet.errors import ConflictError
from skillratchet.records import ENDED


def guidance(session: Session, run_id: str) -> list[str]:
    steering = select(Comment.text).where(Comment.run_id == run_id, Comment.steers)
    return list(session.scalars(steering.order_by(Comment.created_at)))


def can_steer(run: Run) -> bool:
    """An inner run measures a meta-skill, so it gets no help from people."""
    return run.status not in ENDED and run.phase in ("pilot", "search") and not run.parent_id


def add(scope: Scope, run: Run, author: str, text: str, steers: bool) -> Comment:
    if steers and not can_steer(run):
        raise ConflictError("This run's search is over, so there is no next step to steer.")
    comment = Comment(run_id=run.id, author=author, text=text, steers=steers)
    scope.session.add(comment)
    scope.session.flush()
    return comment


def page(scope: Scope, run: Run, window: Window) -> Page[Comment]:
    return scope.page(select(Comment).where(Comment.run_id == run.id), window, Comment.created_at)
