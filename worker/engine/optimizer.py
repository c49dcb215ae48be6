"""Questions to the optimizer model."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from worker.engine.context import RunContext
from worker.engine.signals import Failure, Fault, Pause
from worker.models import Message, Reply, Request
from worker.prompts import render

Answer = TypeVar("Answer", bound=BaseModel)

NEVER_USABLE = "The optimizer model never gave a usable answer"
MAX_TOKENS = 8192  # leaves a reasoning model room to think
# Characters that a prompt gives to traces: the first of these that the model's context takes.
ROOMS = (60_000, 15_000, 4_000, 1_000)


class Tally(BaseModel):
    usable: int = 0
    unusable: int = 0
    last_problem: str = ""

    def count(self, problem: str | None) -> None:
        if problem:
            self.unusable, self.last_problem = self.unusable + 1, problem
        else:
            self.usable += 1

    def require_usable(self, after: int = 1) -> None:
        if self.unusable >= after and not self.usable:
            raise Failure(f"{NEVER_USABLE}: {self.last_problem}.")


class Optimizer:
    def __init__(self, context: RunContext, tally: Tally) -> None:
        self._context, self.tally = context, tally
        self.guidance: list[str] = []

    async def ask(
        self, prompt: str, answer: type[Answer], /, max_tokens: int = MAX_TOKENS, **values: object
    ) -> Answer | None:
        """Fill prompts/`prompt`.md and parse the reply. One that is cut off or invalid is None."""
        for room in ROOMS:
            text = render(prompt, room=room, **values)
            question = Message(role="user", content=self.guided(text))
            schema = answer.model_json_schema()
            request = Request(messages=(question,), json_schema=schema, max_tokens=max_tokens)
            if reply := await self.call(request):
                return self._parse(reply, answer)
        return self._unusable("the prompt does not fit its context")

    def guided(self, prompt: str) -> str:
        """The prompt, followed by the notes that people have left for this run."""
        return render("guided", prompt=prompt, notes=self.guidance)

    async def call(self, request: Request) -> Reply | None:
        """One journaled call, or None if the request does not fit the model's context."""
        self._context.say(f"Step {self._context.step}: asking the optimizer")
        try:
            return await self._insist(request)
        except Fault as fault:
            if fault.kind == "context":
                return None
            raise Pause(str(fault)) from None

    async def _insist(self, request: Request) -> Reply:
        """One unlucky call is no outage, so a model that still answers is asked once more."""
        context = self._context
        key = context.call_key("optimizer", request, context.step)
        try:
            return await context.call_as(key, "optimizer", request)
        except Fault as fault:
            if fault.kind != "unavailable":
                raise
        await context.probe("optimizer")
        return await context.call_as(key, "optimizer", request)

    def _parse(self, reply: Reply, answer: type[Answer]) -> Answer | None:
        if reply.truncated:
            return self._unusable("its reply was cut off")
        try:
            parsed = answer.model_validate_json(reply.text)
        except ValidationError as error:
            return self._unusable(f"its reply was not as asked ({error.errors()[0]['msg']})")
        self.tally.count(None)
        return parsed

    def _unusable(self, problem: str) -> Answer | None:
        self.tally.count(problem)
        return None
