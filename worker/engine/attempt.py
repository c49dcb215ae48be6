"""Running and grading one version on one task, in whichever worker holds it."""

from pydantic import BaseModel

from skillratchet.archive import journal
from skillratchet.archive.tables import Json
from skillratchet.datasets import Task
from skillratchet.grading import Grade
from skillratchet.outcome import Outcome
from skillratchet.settings.harness import HarnessSettings
from skillratchet.settings.run import Role
from worker import graders
from worker.engine.context import RunContext
from worker.engine.signals import Fault
from worker.harnesses import HARNESSES
from worker.harnesses.base import Assignment
from worker.harnesses.traces import trace_of
from worker.models import Message, Reply, Request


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


class Meter:
    """A rollout's environment: passes its calls on and adds up what they take."""

    def __init__(self, context: RunContext, job: Job) -> None:
        self._context, self._job = context, job
        self.tokens, self.seconds = 0, 0.0
        self.usd: dict[Role, float] = {"target": 0, "judge": 0}

    @property
    def settings(self) -> HarnessSettings:
        return self._context.settings.harness or HarnessSettings()

    @property
    def model_name(self) -> str:
        return self._context.model("target").endpoint.model

    async def ask_target(self, request: Request) -> Reply:
        reply = await self._ask("target", request, self._job.key)
        self.tokens += reply.input_tokens + reply.output_tokens
        self.seconds += reply.seconds
        return reply

    async def ask_judge(self, request: Request) -> Reply:
        return await self._ask("judge", request, self._job.grade_key)

    async def trial(self, queue: str, kind: str, payload: Json) -> Json:
        return await self._context.trial(queue, kind, payload | {"rollout": self._job.key})

    async def _ask(self, role: Role, request: Request, purpose: str) -> Reply:
        reply = await self._context.call(role, request, purpose)
        self.usd[role] += self._context.model(role).usd(reply) or 0
        return reply


async def attempt(context: RunContext, job: Job, stored: bool) -> Attempt:
    """`stored` says that the archive already has the rollout, which then needs only its grade."""
    meter = Meter(context, job)
    if stored:
        outcome = Outcome.model_validate(await context.read(journal.outcome, job.key))
    else:
        outcome = await _roll_out(context, job, meter)
    assert context.settings.grader
    grade = await graders.grade(context.settings.grader, job.task, outcome, meter.ask_judge)
    return Attempt(outcome=outcome, grade=grade, judge_usd=meter.usd["judge"])


async def _roll_out(context: RunContext, job: Job, meter: Meter) -> Outcome:
    name, assignment = meter.settings.name, Assignment.of(job.task)
    try:
        outcome = await HARNESSES[name].run(context.skill_or_none(job.version), assignment, meter)
    except Fault as fault:
        if fault.kind != "context":
            raise
        # A skill that overflows the context must not thereby drop its hard tasks from the mean.
        asked = [Message(role="user", content=assignment.prompt)]
        outcome = Outcome(
            output="", trace=trace_of(name, meter.model_name, asked), failure=str(fault)
        )
    seconds = outcome.seconds or meter.seconds
    spent = {"tokens": meter.tokens, "seconds": seconds, "usd": meter.usd["target"]}
    return outcome.model_copy(update=spent)
