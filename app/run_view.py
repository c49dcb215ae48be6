"""A run as the API and the pages show it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from skillratchet.archive import Scope, runs, workers
from skillratchet.archive.tables import Run
from skillratchet.gates.verdict import Verdict
from skillratchet.records import ACTIVE, Phase, Progress, Report, Status
from skillratchet.settings.run import RunSettings
from skillratchet.wording import Scale, headline, scale_of


class RoleUsage(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    calls: int
    input_tokens: int
    output_tokens: int
    usd: float | None


class Usage(BaseModel):
    rollouts: int
    cached: int  # those of the rollouts that an earlier run had paid for
    errors: int
    optimizer_calls: int
    usd: float | None
    minutes: float
    roles: dict[str, RoleUsage]

    @classmethod
    def of(cls, run: Run) -> Self:
        roles = {spend.role: RoleUsage.model_validate(spend) for spend in run.spend}
        return cls(
            rollouts=run.rollouts,
            cached=run.cached,
            errors=run.errors,
            optimizer_calls=roles["optimizer"].calls if "optimizer" in roles else 0,
            usd=runs.usd_of(run),
            minutes=run.seconds / 60,
            roles=roles,
        )


class RunView(Report):
    id: str
    kind: str
    status: Status
    phase: Phase
    method: str | None
    stop_reason: str | None
    verdict: Verdict | None
    headline: str | None  # the result in one sentence
    skill_name: str
    dataset_name: str
    model_labelled: bool  # a model wrote tasks of its dataset
    seed_version: str
    best_version: str
    steps: int
    usage: Usage
    progress: Progress
    unserved_queues: list[str] = []  # that the run needs now, and no worker serves
    settings: RunSettings
    parent_id: str | None  # the outer run, if this is an inner one
    tags: list[str]
    created_by: str
    created_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, run: Run) -> Self:
        same_name = {name: getattr(run, name) for name in cls.model_fields if hasattr(Run, name)}
        derived = {
            "headline": None,
            "tags": [tag.name for tag in run.tags],
            "skill_name": run.skill.name,
            "dataset_name": run.dataset.name,
            "model_labelled": run.dataset.summary.get("model_labelled", False),
            "steps": run.step,
            "usage": Usage.of(run),
        }
        view = cls.model_validate(run.report | same_name | derived)
        subject = "harness" if run.method == "harnessopt" else "skill"
        subject = "meta-skill's mean gain" if view.settings.is_outer else subject
        view.headline = headline(run.verdict, view, view.scale, subject)
        if view.headline and view.model_labelled:
            view.headline += " The tasks are model-labelled."
        return view

    @property
    def scale(self) -> Scale:
        return scale_of(self.settings.harness.name if self.settings.harness else None)

    @classmethod
    def in_full(cls, scope: Scope, run: Run) -> Self:
        view = cls.of(run)
        if run.status in ACTIVE:
            view.unserved_queues = workers.unserved_queues(scope.session, run.id)
        return view
