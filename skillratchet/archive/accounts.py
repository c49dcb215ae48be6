"""Projects and API tokens."""

import secrets
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from skillratchet.archive.scope import Scope
from skillratchet.archive.tables import Connection, Project, Token, utc_now


def default_project(session: Session) -> Scope:
    """The first project, created on first use."""
    project = session.scalars(select(Project).order_by(Project.created_at).limit(1)).first()
    return Scope(session, project.id) if project else create_project(session, "default")


def create_project(session: Session, name: str) -> Scope:
    project = Project(name=name)
    session.add(project)
    session.flush()
    scope = Scope(session, project.id)
    scope.add(Connection(name="local", provider="local"))
    return scope


def create_token(scope: Scope, name: str, lifetime: timedelta | None = None) -> str:
    """Only the digest is stored, so the token can be shown just this once."""
    secret = f"sr_{secrets.token_urlsafe(32)}"
    expires_at = utc_now() + lifetime if lifetime else None
    scope.add(Token(name=name, digest=_digest(secret), expires_at=expires_at))
    return secret


def find_token(session: Session, secret: str) -> Token | None:
    unexpired = or_(Token.expires_at.is_(None), Token.expires_at > utc_now())
    return session.scalar(select(Token).where(Token.digest == _digest(secret), unexpired))


def revoke_secret(session: Session, secret: str) -> None:
    session.execute(delete(Token).where(Token.digest == _digest(secret)))


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
