"""Requests that start several ordinary runs at once."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skillratchet.settings.base import Settings
from skillratchet.settings.harness import HarnessName
from skillratchet.settings.methods import Method
from skillratchet.settings.run import ModelName, RunSettings

MOST_RUNS = 40

Portable = Literal["chat", "agent", "codex", "claude-code", "opencode"]  # take any run's versions


class MethodComparison(Settings):
    settings: RunSettings = Field(description="For every run, but for `method` and `seed`.")
    methods: list[Method] = Field(
        min_length=1, description="The others are compared with the first."
    )
    seeds: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field([0], min_length=1)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not 2 <= len(set(self.methods)) * len(set(self.seeds)) <= MOST_RUNS:
            raise ValueError(f"methods times seeds must make from 2 to {MOST_RUNS} runs")
        if self.settings.kind != "optimize":
            raise ValueError("methods are compared by optimizing, and not by evaluating")
        if "harnessopt" in self.methods and len(set(self.methods)) > 1:
            raise ValueError("`harnessopt` changes the harness, so no other method compares")
        return self


class Transfer(Settings):
    targets: list[ModelName] = Field([], max_length=5, description="Default: the run's own.")
    harnesses: list[HarnessName] = Field([], max_length=6, description="Default: the run's own.")
    max_usd: float | None = Field(None, gt=0, description="Caps each evaluation.")
