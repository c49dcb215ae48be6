"""How a task is run."""

from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from skillratchet.settings.base import Settings
from skillratchet.settings.kernel import KernelSettings

HarnessName = Literal[
    "chat", "agent", "codex", "claude-code", "opencode", "inner-run", "kernel", "custom"
]
PROGRAMS = {"codex": "codex", "claude-code": "claude", "opencode": "opencode"}  # by harness
HARNESS_FILE = "harness.py"
EVALS_FOLDER = "evals/"  # where a skill's folder keeps its own tasks, with their answers


class HarnessSettings(Settings):
    name: HarnessName = "chat"
    choices: Literal["auto", "none"] | tuple[str, ...] = Field(
        "auto", description="Allowed answers. `auto` takes the dataset's labels, if it has few."
    )
    json_schema: dict[str, JsonValue] | None = Field(None, description="Shape of the output.")
    max_tokens: int = Field(4096, ge=1, le=1_000_000, description="Most tokens in one reply.")
    temperature: float | None = Field(None, ge=0, le=2)
    max_turns: int = Field(30, ge=1, le=1000, description="Most model calls in one rollout.")
    max_seconds: float = Field(
        600, gt=0, le=86_400, description="For a rollout's own code. Waiting for the model is free."
    )
    command_seconds: float = Field(120, gt=0, le=86_400, description="For one shell command.")
    other_skills: tuple[str, ...] = Field(
        (), max_length=100, description="Versions that the agent is offered beside the skill."
    )
    version: str | None = Field(None, description="For `custom`: the version of its folder.")
    frozen_skill: str | None = Field(
        None, description="For `custom`: a skill's version. The run's own are then the harness's."
    )
    kernel: KernelSettings = KernelSettings()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _fits_the_harness(self) -> Self:
        if bool(self.version) + bool(self.frozen_skill) != (self.name == "custom"):
            raise ValueError(
                "the custom harness, and no other, takes either `version` or `frozen_skill`"
            )
        return self
