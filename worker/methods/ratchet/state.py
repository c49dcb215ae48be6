"""What `ratchet` carries from one step to the next."""

from collections.abc import Iterable

from pydantic import BaseModel

from skillratchet.records import EditRecord

REMEMBERED_REJECTIONS = 12
# Failures are picked from all the tasks seen, but only a batch of them can show a fix. So beyond
# this many, a share of all would understate the gain.
MOST_TASKS_WEIGHED = 200


class Sighting(BaseModel):
    """A train task's latest rollout."""

    step: int
    failed: bool
    diagnoses: int = 0  # times that it was shown to the optimizer


class Fix(BaseModel):
    """An edit, or a few that only work together, and the train tasks that it was seen to fix."""

    edits: list[EditRecord]
    fixed: list[str]

    def mark(self, fate: str, candidate: str) -> None:
        for edit in self.edits:
            edit.fate, edit.candidate = fate, candidate

    def undoes(self, earlier: Iterable["Fix"]) -> list[str]:
        """The tasks that owed their fix to text which this one takes out."""
        removed = [edit.target.strip() for edit in self.edits if edit.op in ("delete", "replace")]
        return [
            task
            for fix in earlier
            if any(text and text in edit.content for text in removed for edit in fix.edits)
            for task in fix.fixed
        ]


class State(BaseModel):
    seen: dict[str, Sighting] = {}  # by task id, the longest unrun first
    kept: list[Fix] = []
    rejected: list[str] = []
    changed_in: int = 0  # the last step that changed the skill
    lost_steps: int = 0  # since then
    settled: bool = False

    def train_gain(self, bundle: Iterable[Fix]) -> float:
        """A fix of one task counts half: it may hold for that task alone."""
        fixed = sum(len(fix.fixed) if len(fix.fixed) > 1 else 0.5 for fix in bundle)
        return min(fixed / min(len(self.seen), MOST_TASKS_WEIGHED), 1)

    def reject(self, fix: Fix) -> None:
        added = [edit.content for edit in fix.edits if edit.content]
        self.rejected = [*self.rejected, *added][-REMEMBERED_REJECTIONS:]
