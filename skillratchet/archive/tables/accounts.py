"""Projects, who may enter them, and what those people did."""

from datetime import datetime

from sqlalchemy import Index, PrimaryKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillratchet.archive.tables.base import Created, Id, ProjectTable, Table, owner


class Project(Table):
    __tablename__ = "projects"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]


class User(Table):
    __tablename__ = "users"

    id: Mapped[Id]
    name: Mapped[str]
    login: Mapped[str] = mapped_column(unique=True)  # the name, without case
    password_hash: Mapped[str | None]
    created_at: Mapped[Created]


class Member(ProjectTable):
    __tablename__ = "members"
    __table_args__ = (PrimaryKeyConstraint("user_id", "project_id"),)

    user_id: Mapped[str] = mapped_column(owner("users.id"))
    role: Mapped[str]
    created_at: Mapped[Created]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)
    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)


class Token(ProjectTable):
    """Its project is the default one of its requests."""

    __tablename__ = "tokens"

    id: Mapped[Id]
    user_id: Mapped[str] = mapped_column(owner("users.id"))
    name: Mapped[str]
    role: Mapped[str]  # the most that it may do, whatever its user may
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    expires_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Login(Table):
    """A browser's session, or a link that can be exchanged for one once."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(owner("users.id"), index=True)
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]


class LoginAttempt(Table):
    __tablename__ = "login_attempts"

    key: Mapped[str] = mapped_column(primary_key=True)  # a digest of the name or the address
    count: Mapped[int]
    expires_at: Mapped[datetime]


class Invitation(ProjectTable):
    __tablename__ = "invitations"

    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    user_id: Mapped[str] = mapped_column(owner("users.id"))  # who invited
    created_by: Mapped[str]
    expires_at: Mapped[datetime]

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)


class Event(ProjectTable):
    __tablename__ = "events"
    __table_args__ = (Index(None, "project_id", "created_at"),)

    id: Mapped[Id]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str | None]  # a path under the project, such as runs/ID
    created_at: Mapped[Created]


class Release(ProjectTable):
    """Rows are only ever added. A skill's highest number is the one in use."""

    __tablename__ = "releases"
    __table_args__ = (UniqueConstraint("skill_id", "number"),)

    id: Mapped[Id]
    skill_id: Mapped[str] = mapped_column(owner("skills.id"))
    number: Mapped[int]
    version: Mapped[str]
    run_id: Mapped[str | None]
    fallback: Mapped[int | None]  # the number that a rollback returns to
    is_rollback: Mapped[bool]
    approved_by: Mapped[str]
    note: Mapped[str]
    created_at: Mapped[Created]
