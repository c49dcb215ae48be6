"""Projects, their members and API tokens."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.sql import insert_new
from skillratchet.archive.tables import (
    Connection,
    Invitation,
    Member,
    Project,
    Token,
    User,
    utc_now,
)
from skillratchet.errors import ConflictError

OWNER = "admin"  # the name and id of the account of whoever can open the archive


def default_project(session: Session) -> Scope:
    """The first project, created on first use."""
    project = session.scalars(select(Project).order_by(Project.created_at).limit(1)).first()
    return Scope(session, project.id) if project else create_project(session, "default")


def create_project(session: Session, name: str) -> Scope:
    if session.scalar(select(Project.id).where(Project.name == name)):
        raise ConflictError(f"The name {name!r} is taken.")
    project = Project(name=name)
    session.add(project)
    session.flush()
    scope = Scope(session, project.id)
    scope.add(Connection(name="local", provider="local"))
    return scope


def admit_owner(scope: Scope) -> str:
    """The server's own machine can always get in, so a team cannot lock itself out."""
    insert_new(scope.session, User, [{"id": OWNER, "name": OWNER, "login": OWNER}])
    admit(scope, OWNER, "admin").role = "admin"
    return OWNER


def admit(scope: Scope, user_id: str, role: str) -> Member:
    """Someone who is a member already keeps their role."""
    row = {"project_id": scope.project_id, "user_id": user_id, "role": role}
    insert_new(scope.session, Member, [row])
    return member(scope, user_id)


def member(scope: Scope, user_id: str) -> Member:
    return scope.get(Member, "such member", Member.user_id == user_id)


def members(scope: Scope, window: Window) -> Page[Member]:
    return scope.page(scope.select(Member), window, Member.created_at)


def memberships(session: Session, user_id: str) -> Sequence[Member]:
    query = select(Member).where(Member.user_id == user_id)
    return session.scalars(query.order_by(Member.created_at)).all()


def change_role(scope: Scope, user_id: str, role: str) -> Member:
    changed = member(scope, user_id)
    if role != "admin":
        _step_down(scope, user_id)
    changed.role = role
    return changed


def remove_member(scope: Scope, user_id: str) -> Member:
    removed = member(scope, user_id)
    _step_down(scope, user_id)
    own = (Token.project_id == scope.project_id, Token.user_id == user_id)
    scope.session.execute(delete(Token).where(*own))
    scope.session.delete(removed)
    return removed


def create_token(
    scope: Scope,
    name: str,
    lifetime: timedelta | None = None,
    user_id: str | None = None,
    role: str = "admin",
) -> str:
    """Only the digest is stored, so the token can be shown just this once."""
    secret = f"sr_{new_secret()}"
    expires_at = utc_now() + lifetime if lifetime else None
    user_id = user_id or admit_owner(scope)
    scope.add(
        Token(name=name, user_id=user_id, role=role, digest=digest(secret), expires_at=expires_at)
    )
    return secret


def find_token(session: Session, secret: str) -> Token | None:
    unexpired = or_(Token.expires_at.is_(None), Token.expires_at > utc_now())
    return session.scalar(select(Token).where(Token.digest == digest(secret), unexpired))


def tokens(scope: Scope, user_id: str | None, window: Window) -> Page[Token]:
    """One person's, or everyone's."""
    query = scope.select(Token).where(*([Token.user_id == user_id] if user_id else []))
    return scope.page(query, window, Token.created_at.desc())


def revoke_token(scope: Scope, id: str, user_id: str | None) -> Token:
    own = [Token.user_id == user_id] if user_id else []
    token = scope.get(Token, f"token {id!r}", Token.id == id, *own)
    scope.session.delete(token)
    return token


def revoke_secret(session: Session, secret: str) -> None:
    session.execute(delete(Token).where(Token.digest == digest(secret)))


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def _step_down(scope: Scope, user_id: str) -> None:
    """A former admin's open invitations would be a way back in."""
    admins = scope.select(Member).where(Member.role == "admin").with_for_update(of=Member)
    if [admin.user_id for admin in scope.session.scalars(admins)] == [user_id]:
        raise ConflictError("A project needs an admin. Make someone else one first.")
    theirs = (Invitation.project_id == scope.project_id, Invitation.user_id == user_id)
    scope.session.execute(delete(Invitation).where(*theirs))
