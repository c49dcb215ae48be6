"""Runs, their journal, and the work that they queue."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, PrimaryKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillratchet.archive.tables.base import Created, Id, Json, Leased, ProjectTable, Table, owner
from skillratchet.archive.tables.inputs import DatasetRow, SkillRow


class Spend(Table):
    __tablename__ = "spend"

    run_id: Mapped[str] = mapped_column(owner("runs.id"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    calls: Mapped[int] = mapped_column(default=0)
    input_tokens: Mapped[int] = mapped_column(default=0)
    output_tokens: Mapped[int] = mapped_column(default=0)
    usd: Mapped[float | None] = mapped_column(default=0)  # None once a call had no price


class RunTag(Table):
    __tablename__ = "tags"

    run_id: Mapped[str] = mapped_column(owner("runs.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)


class Run(Leased, ProjectTable):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("project_id", "idempotency_key"),
        Index(None, "project_id", "created_at"),
    )

    skill_id: Mapped[str] = mapped_column(ForeignKey("skills.id"), index=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    kind: Mapped[str]
    method: Mapped[str | None]
    target: Mapped[str]
    settings: Mapped[Json]  # with every default resolved
    created_by: Mapped[str]
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str]
    parent_id: Mapped[str | None] = mapped_column(owner("runs.id"), index=True)  # its outer run
    allowance: Mapped[Json | None]  # how far it may take that run's dollars and seconds

    status: Mapped[str] = mapped_column(default="queued", index=True)
    stop_reason: Mapped[str | None]
    resumes: Mapped[int] = mapped_column(default=0)  # work claimed before the last cannot pause it
    phase: Mapped[str]
    step: Mapped[int] = mapped_column(default=0)  # the last one committed
    checkpoint: Mapped[Json] = mapped_column(default=dict, deferred=True)
    progress: Mapped[Json] = mapped_column(default=dict)
    seed_version: Mapped[str]
    best_version: Mapped[str]
    verdict: Mapped[str | None]
    report: Mapped[Json]
    ended_at: Mapped[datetime | None]

    rollouts: Mapped[int] = mapped_column(default=0)
    cached: Mapped[int] = mapped_column(default=0)
    errors: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0)  # while running
    clock: Mapped[float | None]  # when `seconds` was last brought up to date
    usd_committed: Mapped[float] = mapped_column(default=0)  # spent, or held for calls in flight

    skill: Mapped[SkillRow] = relationship(lazy="joined", innerjoin=True)
    dataset: Mapped[DatasetRow] = relationship(lazy="joined", innerjoin=True)
    spend: Mapped[list[Spend]] = relationship(lazy="selectin", passive_deletes="all")
    tags: Mapped[list[RunTag]] = relationship(
        lazy="selectin", cascade="all, delete-orphan", order_by=RunTag.name
    )


class DeletedRun(ProjectTable):
    """What must outlive a run, so that deleting it makes no task count as unseen again."""

    __tablename__ = "deleted_runs"

    id: Mapped[Id]
    skill_id: Mapped[str] = mapped_column(owner("skills.id"), index=True)
    dataset_id: Mapped[str] = mapped_column(owner("datasets.id"))
    kind: Mapped[str]
    these_tasks_only: Mapped[bool]
    used_test: Mapped[bool]
    created_at: Mapped[Created]  # the run's own
    deleted_by: Mapped[str]
    deleted_at: Mapped[Created]
    tidied: Mapped[bool] = mapped_column(default=False)  # its unused rollouts and files are gone


class Step(Table):
    __tablename__ = "steps"

    run_id: Mapped[str] = mapped_column(owner("runs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    record: Mapped[Json]
    created_at: Mapped[Created]


class Comment(Table):
    __tablename__ = "comments"

    id: Mapped[Id]
    run_id: Mapped[str] = mapped_column(owner("runs.id"), index=True)
    author: Mapped[str]
    text: Mapped[str]
    steers: Mapped[bool]  # the optimizer reads it from the next step on
    created_at: Mapped[Created]


class Call(Table):
    """One paid model call."""

    __tablename__ = "calls"
    __table_args__ = (Index(None, "run_id", "step"), Index(None, "run_id", "key"))

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(owner("runs.id"))
    step: Mapped[int]
    key: Mapped[str]
    role: Mapped[str]
    model: Mapped[str]
    request: Mapped[Json | None]  # a target's requests are in its rollout's trace
    reply: Mapped[Json]
    usd: Mapped[float | None]
    created_at: Mapped[Created]


class Rollout(ProjectTable):
    """An outcome, under the key of all that shaped it. Errors are never stored here."""

    __tablename__ = "rollouts"

    key: Mapped[str] = mapped_column(primary_key=True)
    # Two runs at once may each pay for one. No foreign key: other runs may rely on it.
    paid_by: Mapped[str] = mapped_column(primary_key=True, index=True)
    reusable: Mapped[bool]
    outcome: Mapped[Json]


class Sample(Table):
    """A run's use of one rollout, with its grade or its error."""

    __tablename__ = "samples"
    __table_args__ = (
        PrimaryKeyConstraint("run_id", "rollout_key"),
        Index(None, "run_id", "split", "task_id"),
        Index(None, "paid_by", "rollout_key"),
    )

    run_id: Mapped[str] = mapped_column(owner("runs.id"))
    rollout_key: Mapped[str]
    paid_by: Mapped[str]
    grade_key: Mapped[str] = mapped_column(index=True)
    step: Mapped[int]
    version: Mapped[str]
    task_id: Mapped[str]
    split: Mapped[str]
    repeat: Mapped[int]
    cached: Mapped[bool]
    hard: Mapped[float | None]
    soft: Mapped[float | None]
    grade: Mapped[Json | None]
    tokens: Mapped[int]
    seconds: Mapped[float]
    judge_usd: Mapped[float]
    error: Mapped[str | None]


class Trial(Leased, ProjectTable):
    """Work for the `trials` or `gpu` queue, whose result a run waits for."""

    __tablename__ = "trials"
    __table_args__ = (UniqueConstraint("run_id", "key"), Index(None, "finished", "queue"))

    run_id: Mapped[str | None] = mapped_column(owner("runs.id"))
    bench_id: Mapped[str | None] = mapped_column(owner("benches.id"), index=True)
    key: Mapped[str]
    queue: Mapped[str]
    kind: Mapped[str]
    needs: Mapped[str] = mapped_column(default="")  # of its worker's equipment
    payload: Mapped[Json]
    finished: Mapped[bool] = mapped_column(default=False)
    result: Mapped[Json | None]
    error: Mapped[Json | None]  # a fault of the provider or the machine, in place of a result


class Worker(Table):
    __tablename__ = "workers"

    id: Mapped[Id]
    name: Mapped[str]
    queues: Mapped[str]  # separated by commas
    slots: Mapped[int]
    busy: Mapped[int]
    equipment: Mapped[Json]
    seen_at: Mapped[float]
