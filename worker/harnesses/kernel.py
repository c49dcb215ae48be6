"""The target writes a kernel for the task's problem, and other workers build and time it."""

import re

from skillratchet.kernels import BUILD, KernelResult, kernel_trial
from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.graders.extraction import without_thinking
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.chat import instructions
from worker.harnesses.loop import Conversation, Stop
from worker.harnesses.traces import trace_of
from worker.kernels.job import Job
from worker.models import Message, Request
from worker.prompts import render

_FENCED = re.compile(r"^(`{3,})[^\n`]*\n(.*?)^\1[ \t\r]*$", re.MULTILINE | re.DOTALL)
_DEFINES = re.compile(r"^(class ModelNew\b|ModelNew *=)", re.MULTILINE)


async def run(skill: Skill | None, assignment: Assignment, environment: Environment) -> Outcome:
    settings, problem = environment.settings, assignment.prompt
    options = Request(messages=(), max_tokens=settings.max_tokens, temperature=settings.temperature)
    conversation = Conversation(environment.ask_target, instructions(skill), options=options)
    tries = _Tries(problem, environment)
    message = render("kernel/task", problem=problem, kernel=settings.kernel)
    try:
        for _ in range(settings.kernel.turns):
            reply = await conversation.say(Message(role="user", content=message))
            message = render("kernel/again", result=await tries.add(solution_in(reply)))
    except Stop as stop:
        tries.refuse(conversation.last_reply, str(stop))
    solution, result = await tries.best()
    trace = trace_of("kernel", environment.model_name, conversation.messages)
    return Outcome(output=solution, trace=trace, kernel=result, queued_seconds=tries.seconds)


def solution_in(reply: str) -> str:
    """The last block of code that defines ModelNew, or else all of the reply."""
    reply = without_thinking(reply)
    blocks = [code for _, code in _FENCED.findall(reply) if _DEFINES.search(code)]
    return blocks[-1] if blocks else reply


class _Tries:
    """One rollout's solutions, all at the one level of evidence that its device gives."""

    def __init__(self, problem: str, environment: Environment) -> None:
        self._problem, self._environment = problem, environment
        self._policy = environment.settings.kernel
        self._level = self._job("").evidence
        self._tried: list[tuple[str, KernelResult]] = []
        self.seconds = 0.0

    async def add(self, solution: str) -> KernelResult:
        if not _DEFINES.search(solution):
            return self.refuse(solution, "The reply holds no code that defines ModelNew.")
        if self._job(solution).evidence != self._level:
            return self.refuse(solution, "It is CUDA or Triton, which cannot be timed on a CPU.")
        self._tried.append((solution, await self._measure(solution, len(self._tried))))
        return self._tried[-1][1]

    def refuse(self, solution: str, reason: str) -> KernelResult:
        result = KernelResult(correct=False, evidence=self._level, failure="rule", reason=reason)
        self._tried.append((solution, result))
        return result

    async def best(self) -> tuple[str, KernelResult]:
        """The fastest of several is measured again, so that the luck that chose it is no score."""
        correct = [each for each in self._tried if each[1].correct]
        if len(correct) < 2:
            return (correct or self._tried)[-1]
        solution, _ = max(correct, key=lambda each: each[1].speedup or 0)
        return solution, await self._measure(solution, len(self._tried))

    async def _measure(self, solution: str, turn: int) -> KernelResult:
        payload, needs = kernel_trial(self._problem, solution, self._policy)
        reply = await self._environment.trial("trials", BUILD, payload | {"turn": turn}, needs)
        result = KernelResult.model_validate(reply)
        self.seconds += result.seconds
        return result

    def _job(self, solution: str) -> Job:
        return Job(self._problem, solution, self._policy.device or "cpu")
