"""What `skillopt` carries from one step to the next."""

from collections.abc import Iterable

from pydantic import BaseModel

from skillratchet.gates.decision import Decision
from skillratchet.records import EditRecord
from skillratchet.wording import Scale


class Tried(BaseModel):
    """The edits of one candidate, and how it did on val."""

    edits: list[EditRecord]
    rejected: bool
    change: str  # in words


class State(BaseModel):
    current: str
    epoch: int = 1
    step: int = 0  # updates made in this epoch
    tried: list[Tried] = []  # in this epoch
    last_epoch: str | None = None  # the version that it ended with
    memory: str = ""  # for the optimizer alone

    @property
    def rejected(self) -> list[Tried]:
        return [tried for tried in self.tried if tried.rejected]

    def remember(self, edits: Iterable[EditRecord], decision: Decision, scale: Scale) -> None:
        if decision.comparison:
            self.tried.append(
                Tried(
                    edits=[edit for edit in edits if edit.candidate],
                    rejected=decision.outcome == "reject",
                    change=scale.change(decision.comparison.difference),
                )
            )

    def next_epoch(self) -> None:
        self.epoch, self.step, self.tried, self.last_epoch = self.epoch + 1, 0, [], self.current
