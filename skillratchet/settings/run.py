"""What a run is asked to do: RUN.yaml, the body of POST /runs and the new-run form."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skillratchet.datasets import Split
from skillratchet.grading import GraderSettings
from skillratchet.settings.harness import HarnessSettings
from skillratchet.settings.methods import MethodChoice
from skillratchet.wording import SHARE, scale_of

Role = Literal["target", "optimizer", "judge"]
Metric = Literal["hard", "soft"]
ModelName = Annotated[str, Field(pattern=r"^[^:]+:.+$", max_length=300)]

NO_SKILL = "none"


class RunSettings(MethodChoice):
    skill: str = Field(description="The skill's id.")
    version: str | None = Field(None, description="The seed version. Default: the last uploaded.")
    dataset: str = Field(description="The dataset's id.")
    kind: Literal["optimize", "evaluate"] = "optimize"

    target: ModelName = Field(description="The model that does the tasks, as CONNECTION:MODEL.")
    optimizer: ModelName | None = Field(None, description="Proposes edits. Default: the target.")
    judge: ModelName | None = Field(None, description="Grades prose. Default: the optimizer.")
    harness: HarnessSettings | None = None
    grader: GraderSettings | None = None
    metric: Metric = Field("hard", description="Pass or fail, or the grader's partial credit.")

    these_tasks_only: bool = Field(
        False, description="Fit to all tasks, and take the verdict from fresh repeats of them."
    )

    seed: int = Field(0, ge=0, lt=2**63, description="Fixes the order of tasks.")

    max_rollouts: int | None = Field(None, ge=1, le=10**8, description="Caps train and val.")
    max_usd: float | None = Field(None, gt=0, description="Caps the whole run.")
    max_minutes: float | None = Field(None, gt=0, description="Caps the whole run.")
    concurrency: int = Field(16, ge=1, le=1024, description="Most model calls at a time.")
    repeats: int | None = Field(
        None, ge=1, le=100, description="Rollouts a task in the final test or the evaluation."
    )

    split: Split = Field("val", description="The split that an evaluation scores.")
    against: str | None = Field(None, description="A version to compare with, or `none`.")

    @model_validator(mode="after")
    def _against_needs_evaluation(self) -> Self:
        if self.against and self.kind != "evaluate":
            raise ValueError("`against` is for evaluations; an optimization compares with its seed")
        if self.these_tasks_only and self.kind != "optimize":
            raise ValueError("`these_tasks_only` is for optimizations; an evaluation has `split`")
        return self

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        try:
            self.model_dump_json()
        except ValueError:
            raise ValueError("some text is not valid Unicode") from None
        return self

    def model_for(self, role: Role) -> str:
        optimizer = self.optimizer or self.target
        return {"target": self.target, "optimizer": optimizer, "judge": self.judge or optimizer}[
            role
        ]

    @property
    def bounded(self) -> bool:
        """Whether its scores lie between 0 and 1, as gains and speedups do not."""
        return scale_of(self.harness.name if self.harness else None) is SHARE

    @property
    def timed(self) -> bool:
        """Whether its scores are speedups."""
        return self.harness is not None and self.harness.name == "kernel"

    @property
    def is_outer(self) -> bool:
        """Whether its skill is a meta-skill, of which each rollout is an inner run."""
        return self.harness is not None and self.harness.name == "inner-run"

    @property
    def roles(self) -> tuple[Role, ...]:
        """The roles that this run calls."""
        optimizes = self.kind == "optimize"
        compares = optimizes and self.method == "evolver" and self.evolver.blind_ab
        judges = compares or bool(self.grader and self.grader.may_judge)
        called: dict[Role, bool] = {"target": True, "optimizer": optimizes, "judge": judges}
        return tuple(role for role in called if called[role] or self.is_outer)
