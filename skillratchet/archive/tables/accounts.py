"""Projects, and who may enter them."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from skillratchet.archive.tables.base import Created, Id, ProjectTable, Table


class Project(Table):
    __tablename__ = "projects"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]


class Token(ProjectTable):
    __tablename__ = "tokens"

    id: Mapped[Id]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    expires_at: Mapped[datetime | None]
