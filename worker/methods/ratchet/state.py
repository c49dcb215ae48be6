"""What `ratchet` carries from one step to the next."""

from collections.abc import Iterable

from pydantic import BaseModel

from skillratchet.records import EditRecord

REMEMBERED_REJECTIONS = 12


class Sighting(BaseModel):
    """A train task's latest rollout."""

    version: str
    failed: bool
    diagnoses: int = 0  # times that it was shown to the optimizer


class Fix(BaseModel):
    """An edit, and the train tasks that it was seen to fix."""

    edit: EditRecord
    fixed: list[str]


class State(BaseModel):
    seen: dict[str, Sighting] = {}  # by task id, the longest unrun first
    kept: list[Fix] = []
    rejected: list[str] = []
    steps_without_gain: int = 0
    settled: bool = False

    def train_gain(self, bundle: Iterable[Fix]) -> float:
        return len({task for fix in bundle for task in fix.fixed}) / max(len(self.seen), 1)

    def reject(self, edit: EditRecord) -> None:
        if edit.content:
            self.rejected = [*self.rejected, edit.content][-REMEMBERED_REJECTIONS:]
