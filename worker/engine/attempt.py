"""Running and grading one version on one task, in whichever worker holds it."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from pydantic import BaseModel

from skillratchet.archive import blobs, journal
from skillratchet.archive.journal import Entries
from skillratchet.archive.tables import Json
from skillratchet.datasets import Task
from skillratchet.grading import Grade
from skillratchet.outcome import Outcome
from skillratchet.settings.harness import HarnessSettings
from skillratchet.settings.run import Role
from skillratchet.skills import Skill
from worker import graders
from worker.engine.context import RunContext
from worker.engine.signals import Fault
from worker.harnesses import HARNESSES
from worker.harnesses.base import Assignment
from worker.harnesses.traces import trace_of
from worker.harnesses.workspaces import PackagesError
from worker.models import Message, Reply, Request
from worker.sandbox.types import SandboxError


class Job(BaseModel, frozen=True):
    version: str
    task: Task
    repeat: int
    key: str  # of all that shapes the rollout
    grade_key: str  # and of all that shapes its grade


class Attempt(BaseModel):
    outcome: Outcome
    grade: Grade
    judge_usd: float = 0.0


class Files:
    """A workspace's way to the archive."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    @property
    def data_folder(self) -> Path:
        return self._context.archive.config.file("")

    async def load_files(self, files: Mapping[str, str]) -> dict[str, bytes]:
        def load() -> dict[str, bytes]:
            with self._context.archive.scope(self._context.run.project_id) as scope:
                return blobs.load(scope, set(files.values()))

        contents = await asyncio.to_thread(load) if files else {}
        return {path: contents[blob] for path, blob in files.items()}

    async def store_files(self, contents: Iterable[bytes]) -> list[str]:
        new, context = list(contents), self._context
        return (
            await asyncio.to_thread(context.write, blobs.store, new, context.run.id) if new else []
        )


class Meter(Files):
    """A rollout's environment: passes its calls on and adds up what they take."""

    def __init__(self, context: RunContext, job: Job) -> None:
        super().__init__(context)
        self._job = job
        self.tokens, self.seconds = 0, 0.0
        self.waited = 0.0  # for the target, with retries and rate limits
        self.usd: dict[Role, float] = {"target": 0, "judge": 0}
        self.judge_calls: list[str] = []  # their keys in the journal

    @property
    def settings(self) -> HarnessSettings:
        return self._context.settings.harness or HarnessSettings()

    @property
    def model_name(self) -> str:
        return self._context.model("target").endpoint.model

    def skill(self, version: str) -> Skill:
        return self._context.skill(version)

    async def ask_target(self, request: Request) -> Reply:
        began = monotonic()
        reply = await self._ask("target", request, self._job.key)
        self.waited += monotonic() - began
        self.tokens += reply.input_tokens + reply.output_tokens
        self.seconds += reply.seconds
        return reply

    async def ask_judge(self, request: Request) -> Reply:
        return await self._ask("judge", request, self._job.grade_key)

    async def trial(self, queue: str, kind: str, payload: Json, needs: str = "") -> Json:
        return await self._context.trial(queue, kind, payload | {"rollout": self._job.key}, needs)

    async def _ask(self, role: Role, request: Request, purpose: str) -> Reply:
        key = self._context.call_key(role, request, purpose)
        self.judge_calls += [key] * (role == "judge")
        reply = await self._context.call_as(key, role, request)
        self.usd[role] += self._context.model(role).usd(reply) or 0
        return reply


async def attempt(context: RunContext, job: Job, paid_by: str | None) -> Attempt:
    """With `paid_by`, that run has stored the rollout, which then needs only its grade."""
    meter = Meter(context, job)
    if paid_by:
        outcome = Outcome.model_validate(await context.read(journal.outcome, job.key, paid_by))
    else:
        outcome = await _roll_out(context, job, meter)
    assert context.settings.grader
    try:
        with sandbox_faults():
            grade = await graders.grade(context.settings.grader, job.task, outcome, meter)
    except Fault as fault:
        if not paid_by:  # the rollout is sound, so another try needs only the grade
            await context.recorder.write(Entries(rollouts=[rollout_row(context, job, outcome)]))
        if fault.kind == "rejected":  # replaying the judge's useless replies would mend nothing
            await asyncio.to_thread(
                context.write, journal.retire_calls, context.run.id, meter.judge_calls
            )
        raise
    return Attempt(outcome=outcome, grade=grade, judge_usd=meter.usd["judge"])


def rollout_row(context: RunContext, job: Job, outcome: Outcome) -> Json:
    return {
        "key": job.key,
        "paid_by": context.run.id,
        "project_id": context.run.project_id,
        # A prompt that did not fit costs nothing to try again, and the server may have grown.
        "reusable": bool(outcome.tokens or not outcome.failure),
        "outcome": outcome.model_dump(exclude_none=True),
    }


async def _roll_out(context: RunContext, job: Job, meter: Meter) -> Outcome:
    harness, assignment = HARNESSES[meter.settings.name], Assignment.of(job.task)
    began = monotonic()
    try:
        with sandbox_faults():
            outcome = await harness.run(context.skill_or_none(job.version), assignment, meter)
    except Fault as fault:
        if fault.kind != "context":
            raise
        # A skill that overflows the context must not thereby drop its hard tasks from the mean.
        outcome = _not_run(meter, assignment, fault)
    except PackagesError as error:
        if job.version == context.run.seed_version or context.run.kind == "evaluate":
            raise
        outcome = _not_run(meter, assignment, error)  # an edit declared them
    own_seconds = max(monotonic() - began - meter.waited, 0) if harness.queued else 0
    seconds = outcome.seconds or meter.seconds + own_seconds
    spent = {"tokens": meter.tokens, "seconds": seconds, "usd": meter.usd["target"]}
    return outcome.model_copy(update=spent)


def _not_run(meter: Meter, assignment: Assignment, cause: Exception) -> Outcome:
    asked = [Message(role="user", content=assignment.prompt)]
    trace = trace_of(meter.settings.name, meter.model_name, asked)
    return Outcome(output="", trace=trace, failure=str(cause))


@contextmanager
def sandbox_faults() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise Fault("unavailable", str(error)) from error
