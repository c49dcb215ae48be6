"""What a harness is given. It never holds an expected answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

from pydantic import BaseModel

from skillratchet.datasets import Task
from skillratchet.outcome import Outcome
from skillratchet.settings.harness import HarnessSettings
from skillratchet.skills import Skill
from worker.models import Reply, Request


class Assignment(BaseModel, frozen=True):
    """The part of a task that the target may see, and so all of it that shapes a rollout."""

    prompt: str

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(prompt=task.prompt)


class Environment(Protocol):
    """One rollout's way to the models and the queues."""

    @property
    def settings(self) -> HarnessSettings: ...

    @property
    def model_name(self) -> str: ...

    async def ask_target(self, request: Request) -> Reply: ...

    async def trial(self, queue: str, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
        """The result of work done by another worker. Not for a harness that is itself queued."""


@dataclass(frozen=True)
class Harness:
    run: Callable[[Skill | None, Assignment, Environment], Awaitable[Outcome]]
    queued: bool = False  # its rollouts spread over the `trials` queue
