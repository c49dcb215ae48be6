"""The one shape in which every gate reports."""

from typing import Literal

from pydantic import BaseModel

from skillratchet.datasets import Split
from skillratchet.gates.intervals import Comparison

Outcome = Literal["accept_new_best", "accept", "reject", "flat"]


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
        return self.outcome in ("accept_new_best", "accept")


def unmeasured(gate: str, split: Split = "val") -> Decision:
    reason = f"No {split} task was finished by both versions."
    return Decision(gate=gate, outcome="reject", reason=reason, split=split)


def all_of(
    gate: str, split: Split, comparison: Comparison, threshold: float, conditions: list[Condition]
) -> Decision:
    """Accept unless a condition fails. One that could not be measured does not block."""
    failed = [f"{each.name}: {each.detail}" for each in conditions if each.passed is False]
    return Decision(
        gate=gate,
        outcome="reject" if failed else "accept",
        reason=" ".join(failed) or "Every condition that could be measured holds.",
        split=split,
        comparison=comparison,
        threshold=threshold,
        conditions=conditions,
    )
