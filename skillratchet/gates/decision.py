"""The one shape in which every gate reports."""

from typing import Literal

from pydantic import BaseModel

from skillratchet.datasets import Split
from skillratchet.gates.intervals import Comparison

Outcome = Literal["accept", "reject", "flat"]


class Condition(BaseModel):
    name: str
    passed: bool | None  # None when there was nothing to measure it on
    detail: str


class Decision(BaseModel):
    gate: str
    outcome: Outcome
    reason: str
    split: Split
    comparison: Comparison | None = None
    confidence: float = 0.95  # of the comparison's interval
    threshold: float = 0.0  # what the difference had to clear
    conditions: list[Condition] = []
    fixed: list[str] = []  # task ids
    broken: list[str] = []
    parent: str = ""  # versions
    candidate: str = ""

    @property
    def accepted(self) -> bool:
        return self.outcome == "accept"
