"""Graders that ask a model. Its failure to answer is an error, never a no."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from skillratchet.datasets import Task
from skillratchet.grading import Grade
from skillratchet.skills import SkillFile
from worker.engine.signals import Fault, gather
from worker.graders.base import Case
from worker.models import Message, Reply, Request
from worker.prompts import render

Answer = TypeVar("Answer", bound=BaseModel)
Judge = Callable[[Request], Awaitable[Reply]]

MAX_TOKENS = 4096  # leaves a reasoning model room to think
ROOMS = (40_000, 8_000)  # characters for the work under judgement: the first that fits
TRIES = 2
SHOWN_FILES, SHOWN_BYTES = 10, 1_000_000
COPIED_WORDS = 6  # in a row, which makes it a quotation


class Assessment(BaseModel):
    feedback: str
    score: int = Field(ge=0, le=10)
    passed: bool


class Finding(BaseModel):
    reason: str
    holds: bool


class Preference(BaseModel):
    reason: str
    better: Literal["first", "second", "neither"]


@dataclass(frozen=True)
class Comparison:
    score: float  # 1 if preferred in both orders, 0 if the other was, and between for ties
    reasons: tuple[str, str]  # with the output shown first, and shown second


async def grade_rubric(case: Case) -> Grade:
    rubric = case.task.rubric or case.settings.rubric or ""
    found = await _ask_about(case, "rubric", Assessment, rubric=rubric)
    feedback = unquoted(found.feedback, rubric)
    return Grade(hard=found.passed, soft=found.score / 10, feedback=feedback, answer=case.output)


async def holds(case: Case, question: str, subject: str) -> Finding:
    """The judge's yes or no on one of prompts/judge/statement.md's questions."""
    found = await _ask_about(case, "statement", Finding, question=question, subject=subject)
    return Finding(reason=unquoted(found.reason, subject), holds=found.holds)


async def grade_pairwise(case: Case) -> Grade:
    """Passes an output that is no worse than the expected one."""
    task, rubric = case.task, case.task.rubric or case.settings.rubric or ""
    found = await compare(case.means.ask_judge, task, case.output, task.answers[0], rubric)
    reason = unquoted(found.reasons[0], rubric)
    feedback = f"With this output first and the expected one second, the judge said: {reason}"
    return Grade(hard=found.score >= 0.5, soft=found.score, feedback=feedback, answer=case.output)


async def compare(judge: Judge, task: Task, output: str, other: str, rubric: str) -> Comparison:
    """Blind, and in both orders, so that a liking for one position cancels out."""
    ahead, behind = await gather(
        _ask(judge, "pairwise", Preference, task=task, rubric=rubric, first=first, second=second)
        for first, second in ((output, other), (other, output))
    )
    points = {"first": 1, "neither": 0.5, "second": 0}
    score = (points[ahead.better] + 1 - points[behind.better]) / 2
    return Comparison(score, (ahead.reason, behind.reason))


def unquoted(feedback: str, criteria: str) -> str:
    """Without its quotations from the criteria, which the optimizer would copy into the skill."""
    secret = [word.casefold() for word in re.findall(r"\w+", criteria)]
    length = min(COPIED_WORDS, max(len(secret), 3))
    phrases = set(_runs(secret, length))
    words = list(re.finditer(r"\w+", feedback))
    spans: list[list[int]] = []
    for at, run in enumerate(_runs([word[0].casefold() for word in words], length)):
        if run in phrases:
            if not spans or words[at].start() > spans[-1][1] + 1:
                spans.append([words[at].start(), 0])
            spans[-1][1] = words[at + length - 1].end()
    for start, end in reversed(spans):
        feedback = f"{feedback[:start]}[…]{feedback[end:]}"
    return feedback


def _runs(words: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + length]) for at in range(len(words) - length + 1)]


async def _ask_about(case: Case, prompt: str, answer: type[Answer], **values: object) -> Answer:
    made = list(case.outcome.files.items())[:SHOWN_FILES]
    small = {path: file.blob for path, file in made if file.size <= SHOWN_BYTES}
    contents = await case.means.load_files(small)
    files = {path: SkillFile(contents.get(path, b"\0")).text for path, _ in made}
    calls = [call for step in case.outcome.trace.steps for call in step.tool_calls or ()]
    work = {"task": case.task, "output": case.output, "files": files, "calls": calls}
    return await _ask(case.means.ask_judge, prompt, answer, **work, **values)


async def _ask(judge: Judge, prompt: str, answer: type[Answer], /, **values: object) -> Answer:
    for _ in range(TRIES):
        reply = await _fitted(judge, prompt, answer, values)
        try:
            if not reply.truncated:
                return answer.model_validate_json(reply.text)
        except ValidationError:
            continue
    raise Fault("rejected", f"The judge's reply was cut off, or not as asked: {reply.text[:200]!r}")


async def _fitted(
    judge: Judge, prompt: str, answer: type[BaseModel], values: dict[str, object]
) -> Reply:
    for room in ROOMS:
        question = Message(role="user", content=render(f"judge/{prompt}", room=room, **values))
        schema = answer.model_json_schema()
        try:
            return await judge(
                Request(messages=(question,), json_schema=schema, max_tokens=MAX_TOKENS)
            )
        except Fault as fault:
            if fault.kind != "context":
                raise
    raise Fault("rejected", "The work does not fit the judge's context, even when shortened.")
