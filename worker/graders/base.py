"""What a grader is given."""

from dataclasses import dataclass
from typing import Protocol

from skillratchet.datasets import Task
from skillratchet.grading import GraderSettings
from skillratchet.outcome import Outcome
from worker.graders.extraction import without_thinking
from worker.harnesses.base import Storage
from worker.models import Reply, Request


class Means(Storage, Protocol):
    async def ask_judge(self, request: Request) -> Reply: ...


@dataclass(frozen=True)
class Case:
    settings: GraderSettings
    task: Task
    outcome: Outcome
    means: Means

    @property
    def output(self) -> str:
        return without_thinking(self.outcome.output)

    @property
    def files(self) -> dict[str, str]:
        """The workspace as the rollout left it, as blobs by path."""
        gone = {*self.outcome.removed_files, *self.outcome.skipped_files}
        kept = {path: blob for path, blob in self.task.files.items() if path not in gone}
        return kept | {path: file.blob for path, file in self.outcome.files.items()}
