"""Kernels that people submit directly, and the builds of all kernels."""

from sqlalchemy import Index, PrimaryKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillratchet.archive.tables.base import Created, Id, Json, ProjectTable
from skillratchet.archive.tables.runs import Trial


class Bench(ProjectTable):
    """One problem and some solutions. Each solution's trial keeps its name, source and result."""

    __tablename__ = "benches"
    __table_args__ = (Index(None, "project_id", "created_at"),)

    id: Mapped[Id]
    problem: Mapped[str]  # its file's name
    policy: Mapped[Json]
    created_by: Mapped[str]
    created_at: Mapped[Created]

    trials: Mapped[list[Trial]] = relationship(lazy="selectin", order_by=Trial.key)


class Build(ProjectTable):
    """A build's product or its compiler's errors, under the key of all that shaped it."""

    __tablename__ = "builds"
    __table_args__ = (PrimaryKeyConstraint("project_id", "key"),)

    key: Mapped[str]
    product: Mapped[Json]
    created_at: Mapped[Created] = mapped_column(index=True)
