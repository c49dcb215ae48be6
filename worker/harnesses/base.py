"""What a harness is given. It never holds an expected answer."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from pydantic import BaseModel

from skillratchet.datasets import Task
from skillratchet.datasets.task import Setup, Turn
from skillratchet.outcome import Outcome
from skillratchet.settings.harness import HarnessSettings
from skillratchet.skills import Skill
from worker.models import Message, Reply, Request
from worker.prompts import render

TRIGGER_TURNS = 5  # an agent may look around, or load another skill, before it loads this one


class Assignment(BaseModel, frozen=True):
    """The part of a task that the target may see, and so all of it that shapes a rollout."""

    prompt: str
    history: tuple[Turn, ...] = ()
    follow_ups: tuple[str, ...] = ()
    files: dict[str, str] = {}  # path to blob
    setup: Setup = Setup()
    only_triggers: bool = False  # the rollout can end as soon as the skill is loaded

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(**{name: getattr(task, name) for name in cls.model_fields})

    @property
    def earlier_messages(self) -> list[Message]:
        return [Message(role=turn.role, content=turn.content) for turn in self.history]

    @property
    def opening(self) -> str:
        """The prompt for an agent, which must be told of the files that it has."""
        unnamed = [path for path in self.files if path not in self.prompt]
        return render("agent/task", prompt=self.prompt, files=unnamed)

    def turns(self, settings: HarnessSettings) -> int:
        return min(settings.max_turns, TRIGGER_TURNS) if self.only_triggers else settings.max_turns

    def seconds(self, settings: HarnessSettings) -> float:
        return self.setup.seconds or settings.max_seconds


class Storage(Protocol):
    """Files travel through the archive, since workers share no disk."""

    @property
    def data_folder(self) -> Path: ...

    async def load_files(self, files: Mapping[str, str]) -> dict[str, bytes]:
        """From blobs by path to contents by path."""

    async def store_files(self, contents: Iterable[bytes]) -> list[str]: ...


class Environment(Storage, Protocol):
    """One rollout's way to the models and the queues."""

    @property
    def settings(self) -> HarnessSettings: ...

    @property
    def model_name(self) -> str: ...

    def skill(self, version: str) -> Skill: ...

    async def ask_target(self, request: Request) -> Reply: ...

    async def trial(
        self, queue: str, kind: str, payload: dict[str, Any], needs: str = ""
    ) -> dict[str, Any]:
        """The result of work done by another worker. Not for a harness that is itself queued."""


@dataclass(frozen=True)
class Harness:
    run: Callable[[Skill | None, Assignment, Environment], Awaitable[Outcome]]
    queued: bool = False  # its rollouts spread over the `trials` queue
