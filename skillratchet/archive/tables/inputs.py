"""What a team brings: connections, skills and datasets."""

from sqlalchemy import Index, PrimaryKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillratchet.archive.tables.base import Created, Id, Json, ProjectTable, owner


class Connection(ProjectTable):
    __tablename__ = "connections"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    id: Mapped[Id]
    name: Mapped[str]
    provider: Mapped[str]
    base_url: Mapped[str | None]
    api_version: Mapped[str | None]
    encrypted_key: Mapped[str | None]
    max_concurrency: Mapped[int | None]
    requests_per_minute: Mapped[int | None]
    prices: Mapped[Json] = mapped_column(default=dict)  # by model name
    created_at: Mapped[Created]

    @property
    def has_key(self) -> bool:
        return self.encrypted_key is not None


class Blob(ProjectTable):
    """A file's bytes, stored once however many versions hold it."""

    __tablename__ = "blobs"
    __table_args__ = (PrimaryKeyConstraint("project_id", "hash", "made_by"),)

    hash: Mapped[str]
    made_by: Mapped[str]  # a run has its own copy of what its rollouts made, which goes with it
    content: Mapped[bytes]


class SkillRow(ProjectTable):
    __tablename__ = "skills"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    id: Mapped[Id]
    name: Mapped[str]
    description: Mapped[str]
    version: Mapped[str]  # the last one that a person supplied
    created_at: Mapped[Created]


class Version(ProjectTable):
    __tablename__ = "versions"
    __table_args__ = (PrimaryKeyConstraint("project_id", "hash"),)

    hash: Mapped[str]
    skill_id: Mapped[str] = mapped_column(owner("skills.id"), index=True)
    parent: Mapped[str | None]
    run_id: Mapped[str | None]  # the run that first made it, if a person did not
    manifest: Mapped[Json]  # path: {blob, executable}
    tokens: Mapped[int]
    created_at: Mapped[Created]


class DatasetRow(ProjectTable):
    __tablename__ = "datasets"
    __table_args__ = (UniqueConstraint("project_id", "hash"),)

    id: Mapped[Id]
    name: Mapped[str]
    hash: Mapped[str]
    summary: Mapped[Json]
    created_at: Mapped[Created]


class Generation(ProjectTable):
    """Tasks that a model writes for a skill, until a person's review makes a dataset of them."""

    __tablename__ = "generations"

    id: Mapped[Id]
    skill_id: Mapped[str] = mapped_column(owner("skills.id"))
    version: Mapped[str]
    model: Mapped[str]
    count: Mapped[int]
    focus: Mapped[str]
    written: Mapped[Json] = mapped_column(default=dict)
    calls: Mapped[int] = mapped_column(default=0)
    usd: Mapped[float | None]
    dataset_id: Mapped[str | None] = mapped_column(owner("datasets.id"))
    created_by: Mapped[str]
    created_at: Mapped[Created]

    skill: Mapped[SkillRow] = relationship(lazy="joined", innerjoin=True)


class TaskRow(ProjectTable):
    __tablename__ = "tasks"
    __table_args__ = (
        PrimaryKeyConstraint("dataset_id", "position"),
        Index(None, "project_id", "key"),
        Index(None, "dataset_id", "id"),
    )

    dataset_id: Mapped[str] = mapped_column(owner("datasets.id"))
    position: Mapped[int]
    id: Mapped[str]
    key: Mapped[str]
    split: Mapped[str]
    task: Mapped[Json]
