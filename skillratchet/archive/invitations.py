"""The only way to a new account: a link that an admin made, good for one person."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from skillratchet.archive import accounts, events
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Invitation, Member, User, utc_now
from skillratchet.errors import NotFoundError

LIFETIME = timedelta(days=7)


def create(scope: Scope, role: str, user_id: str, created_by: str) -> tuple[Invitation, str]:
    secret = accounts.new_secret()
    invitation = Invitation(
        digest=accounts.digest(secret),
        role=role,
        user_id=user_id,
        created_by=created_by,
        expires_at=utc_now() + LIFETIME,
    )
    return scope.add(invitation), secret


def page(scope: Scope, window: Window) -> Page[Invitation]:
    query = scope.select(Invitation).where(Invitation.expires_at > utc_now())
    return scope.page(query, window, Invitation.expires_at.desc())


def revoke(scope: Scope, id: str) -> None:
    scope.session.delete(scope.get(Invitation, f"invitation {id!r}", Invitation.id == id))


def find(session: Session, secret: str) -> Invitation:
    valid = (Invitation.digest == accounts.digest(secret), Invitation.expires_at > utc_now())
    found = session.scalar(select(Invitation).where(*valid).with_for_update(of=Invitation))
    if found is None:
        raise NotFoundError("This invitation was used, withdrawn or has expired. Ask for another.")
    return found


def accept(session: Session, secret: str, user: User) -> Member:
    invitation = find(session, secret)
    session.delete(invitation)
    scope = Scope(session, invitation.project_id)
    member = accounts.admit(scope, user.id, invitation.role)
    events.record(scope, user.name, f"joined as {member.role}, invited by {invitation.created_by}")
    return member
