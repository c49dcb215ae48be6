"""An optimizer with file tools. Its files are in memory: the skill, and samples from train."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

from pydantic import BaseModel, Field

from skillratchet.datasets import Task
from skillratchet.errors import BadInputError
from skillratchet.records import EditRecord
from skillratchet.skills import Fate, Skill
from worker.engine.optimizer import MAX_TOKENS, ROOMS, Answer, Optimizer
from worker.engine.results import Rollout
from worker.harnesses.loop import AgentTool, Conversation, Stop
from worker.methods.guards import open_files
from worker.methods.proposals import ProposedEdit
from worker.models import Message, Reply, Request
from worker.prompts import clip, render

SAMPLE_CHARACTERS = 4000
LISTED_FILES = 200
MOST_TURNS = 30
MOST_OBJECTIONS = 2  # after which a submission stands, with whatever is wrong with it


@dataclass(frozen=True)
class Sample:
    rollout: Rollout
    tags: Sequence[str] = ()

    @property
    def status(self) -> str:
        return "passed" if self.rollout.passed else "failed"

    @property
    def path(self) -> str:
        return f"samples/{self.status}/{self.rollout.task_id}.md"


@dataclass(frozen=True)
class Allowance:
    """How many samples may be read, by their status, and how many bytes of them."""

    samples: Mapping[str, int]
    size: int


class Desk:
    def __init__(
        self, skill: Skill, samples: Sequence[Sample], env: str, allowance: Allowance | None = None
    ) -> None:
        self.skill, self.samples = skill, {sample.path: sample for sample in samples}
        self.opened: dict[str, Sample] = {}  # by task id
        self._env, self._allowance, self._bytes_read = env, allowance, 0
        self._skill_files = {f"skill/{path}": text for path, text in open_files(skill).items()}

    @property
    def tasks(self) -> list[Task]:
        return [sample.rollout.task for sample in self.samples.values()]

    def listing(self, folder: str = "", most: int = LISTED_FILES) -> str:
        tagged = (f"{path} {' '.join(each.tags)}".rstrip() for path, each in self.samples.items())
        lines = [line for line in (*self._skill_files, *tagged) if line.startswith(folder)]
        more = [f"… and {len(lines) - most} more"] if len(lines) > most else []
        return "\n".join([*lines[:most], *more]) or "No files."

    def read(self, path: str) -> str:
        if path in self._skill_files:
            return self._skill_files[path]
        if (sample := self.samples.get(path)) is None:
            raise BadInputError("there is no such file.")
        text = render("desk/sample", sample=sample, env=self._env, room=SAMPLE_CHARACTERS)
        if sample.rollout.task_id not in self.opened:
            self._charge(sample, len(text.encode()))
        return text

    def cited(self, ids: Sequence[str]) -> list[Sample]:
        """Those of the samples, named by id or by path, that were in fact read."""
        return [each for id, each in self.opened.items() if id in ids or each.path in ids]

    def record(self, proposed: ProposedEdit) -> EditRecord:
        """It may name a file as the desk does, and its evidence is only what was read."""
        edit = proposed.record()
        edit.evidence = tuple(sample.rollout.task_id for sample in self.cited(edit.evidence))
        if edit.path not in self.skill.files:
            edit.path = edit.path.removeprefix("skill/")
        return edit

    def _charge(self, sample: Sample, size: int) -> None:
        if allowance := self._allowance:
            most = allowance.samples[sample.status]
            if sum(other.status == sample.status for other in self.opened.values()) >= most:
                raise BadInputError(f"you have read {most} {sample.status} samples, the limit.")
            if self._bytes_read + size > allowance.size:
                raise BadInputError("you have read as much of the samples as is allowed.")
        self._bytes_read += size
        self.opened[sample.rollout.task_id] = sample


class Folder(BaseModel):
    folder: str = Field("", description="Such as samples/failed. Empty for all files.")


class File(BaseModel):
    path: str


@dataclass
class Consultation(Generic[Answer]):
    """The optimizer reads what it likes and submits an answer, which `vet` may send back."""

    optimizer: Optimizer
    desk: Desk
    answer: type[Answer]
    vet: Callable[[Answer], Sequence[EditRecord]]
    _submitted: Answer | None = None
    _objections: int = 0
    _settled: bool = False

    async def hold(self, prompt: str, **values: object) -> Answer | None:
        """The last well-formed submission, or None if there was none."""
        rooms = list(ROOMS)

        async def ask(request: Request) -> Reply:
            while rooms:
                opening = render(prompt, desk=self.desk, room=rooms[0], **values)
                if reply := await self.optimizer.call(self._fitted(request, opening, rooms[0])):
                    return reply
                rooms.pop(0)
            raise Stop("The conversation does not fit its context.")

        options = Request(messages=(), max_tokens=MAX_TOKENS)
        conversation = Conversation(ask, [], self._tools(), MOST_TURNS, options)
        with suppress(Stop):
            for text in ("", render("desk/nudge")):  # `ask` fills in the first
                if not self._settled:
                    await conversation.say(
                        Message(role="user", content=text), lambda: self._settled
                    )
        missing = self._submitted is None
        self.optimizer.tally.count("it did not finish with the tool submit" if missing else None)
        return self._submitted

    def _fitted(self, request: Request, opening: str, room: int) -> Request:
        later = [
            each.model_copy(update={"content": clip(each.content, room // 3)})
            if each.role == "tool"
            else each
            for each in request.messages[1:]
        ]
        first = Message(role="user", content=self.optimizer.guided(opening))
        return request.model_copy(update={"messages": (first, *later)})

    def _tools(self) -> list[AgentTool[Any]]:
        async def list_files(asked: Folder) -> str:
            return self.desk.listing(asked.folder.strip("./"))

        async def read_file(asked: File) -> str:
            return self.desk.read(asked.path.removeprefix("./"))

        return [
            AgentTool("list_files", render("desk/list_files"), Folder, list_files),
            AgentTool("read_file", render("desk/read_file"), File, read_file),
            AgentTool("submit", render("desk/submit"), self.answer, self._submit),
        ]

    async def _submit(self, answer: Answer) -> str:
        self._submitted = answer
        refused = [edit for edit in self.vet(answer) if edit.fate != Fate.applied]
        self._objections += bool(refused)
        self._settled = not refused or self._objections > MOST_OBJECTIONS
        return render("desk/submitted", refused=refused)
