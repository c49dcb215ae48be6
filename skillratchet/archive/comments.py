"""What people say about a run, and to it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skillratchet.archive.tables import Comment


def guidance(session: Session, run_id: str) -> list[str]:
    steering = select(Comment.text).where(Comment.run_id == run_id, Comment.steers)
    return list(session.scalars(steering.order_by(Comment.created_at)))
