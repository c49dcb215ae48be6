"""What `ratchet` carries from one step to the next."""

from collections.abc import Iterable

from pydantic import BaseModel

from skillratchet.records import EditRecord

REMEMBERED_REJECTIONS = 12
# Failures are picked from all the tasks seen, but only a batch of them can show a fix. So beyond
# this many, a share of all would understate the gain.
MOST_TASKS_WEIGHED = 200
USUAL_HIT_RATE, USUAL_WEIGHT, FADE = 0.4, 6, 0.95


class Sighting(BaseModel):
    """What is known of a train task."""

    rollouts: int = 0  # which also numbers its next repeat, so that each is a new sample
    passes: list[bool] = []  # since its last fix, the latest last
    version: str = ""  # that it last ran with
    failure: tuple[str, int] | None = None  # the version and repeat of its last failed rollout
    failing: bool = False
    diagnoses: int = 0  # times that it was shown to the optimizer


class Fix(BaseModel):
    """An edit, or a few that only work together, and the train tasks that it was seen to fix."""

    edits: list[EditRecord]
    fixed: list[str]
    cited: list[str]
    broad: bool = False  # the few tasks that verified it cannot show it needless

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
            for task in (*fix.fixed, *fix.cited)
        ]


class State(BaseModel):
    seen: dict[str, Sighting] = {}  # by task id, the longest unrun first
    kept: list[Fix] = []
    rejected: list[str] = []
    lost_steps: int = 0  # since the skill last changed
    settled: bool = False
    rounds: int = 0
    tested: float = 0  # edits, and those of them that were verified; old ones fade
    verified: float = 0

    def train_gain(self, bundle: Iterable[Fix], lone_fix: float) -> float:
        """A fix of one task counts as `lone_fix`, since it may hold for that task alone."""
        fixed = sum(len(fix.fixed) if len(fix.fixed) > 1 else lone_fix for fix in bundle)
        return min(fixed / min(len(self.seen), MOST_TASKS_WEIGHED), 1)

    @property
    def form(self) -> float:
        """How often the optimizer has lately been right, against what is usual."""
        return (self.verified / USUAL_HIT_RATE + USUAL_WEIGHT) / (self.tested + USUAL_WEIGHT)

    def count_test(self, verified: bool) -> None:
        self.tested, self.verified = FADE * self.tested + 1, FADE * self.verified + verified

    def reject(self, fix: Fix) -> None:
        added = [edit.content for edit in fix.edits if edit.content]
        self.rejected = [*self.rejected, *added][-REMEMBERED_REJECTIONS:]
