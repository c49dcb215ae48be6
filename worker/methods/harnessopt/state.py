"""What `harnessopt` carries from step to step."""

from itertools import takewhile
from typing import Literal

from pydantic import BaseModel, Field

from skillratchet.records import Brief


class Attribution(BaseModel):
    task: str = Field(description="The task's id.")
    cause: str = Field(description="What went wrong, in one sentence.")
    fault: Literal["harness", "skill"]


class State(BaseModel):
    briefs: list[Brief] = []
    ended: str = ""  # why there will be no brief
    attributed: str = ""  # the version whose failures `attributions` explains
    attributions: dict[str, Attribution] = {}  # by task id
    for_the_skill: dict[str, str] = {}  # causes, by task id
    outcomes: list[str] = []  # one a round
    rolled_back: list[str] = []

    @property
    def waiting(self) -> bool:
        return bool(self.briefs) and self.briefs[-1].status == "waiting"

    @property
    def approved(self) -> bool:
        return bool(self.briefs) and self.briefs[-1].status == "approved"

    @property
    def rounds_without_a_keep(self) -> int:
        return len(list(takewhile(lambda outcome: outcome != "kept", reversed(self.outcomes))))
