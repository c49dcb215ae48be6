"""The contestants. All reach the target through the product's chat harness and its grader."""

import asyncio
import random
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchmarks.engine import EVERYTHING, ended_run
from benchmarks.gepa_peer import VARIANTS, Graded, Peer
from benchmarks.in_memory import EXACT
from benchmarks.real.calls import Meter
from benchmarks.real.problems import Problem, skill_with
from skillratchet.archive import runs, skills
from skillratchet.batches import chunks
from skillratchet.datasets import Task
from skillratchet.settings.harness import HarnessSettings
from worker.engine.optimizer import NEVER_USABLE
from worker.graders.text import grade_text
from worker.harnesses import chat
from worker.harnesses.base import Assignment
from worker.methods.guards import LEAST_GROWTH_CAP
from worker.models import Endpoint, Message, Reply, Request

PASTE_BLOCK = 20  # train tasks between two pastings

_meter: ContextVar[Meter] = ContextVar("meter")


@dataclass(frozen=True)
class Arena:
    """What every method is given. It is also the chat harness's environment."""

    problem: Problem
    seed: int
    model_name: str
    optimizer: str
    answer_tokens: int
    meter: Meter

    @property
    def settings(self) -> HarnessSettings:
        choices = self.problem.labels or "none"
        return HarnessSettings(
            name="chat", choices=choices, max_tokens=self.answer_tokens, temperature=0
        )

    async def ask_target(self, request: Request) -> Reply:
        return self.meter.complete(self.model_name, request)

    def roll_out(self, instructions: str, task: Task) -> Graded:
        outcome = asyncio.run(chat.run(skill_with(instructions), Assignment.of(task), self))
        grade = grade_text(EXACT, task, outcome.output)
        score = 0.0 if outcome.failure else grade.hard
        return Graded(task.input, outcome.output, score, outcome.failure or grade.feedback)


class Found(NamedTuple):
    instructions: str
    rollouts: int = 0
    optimizer_calls: int = 0
    steps: list[dict] | None = None  # the engine's, for reading what went wrong


class MeteredModel:
    """Takes the place of the engine's model client, and calls through its thread's meter."""

    def __init__(self, endpoint: Endpoint, *_: object) -> None:
        self._name, self._meter = endpoint.model, _meter.get()

    async def ready(self) -> None: ...

    async def aclose(self) -> None: ...

    async def complete(self, request: Request, *_: object) -> Reply:
        return await asyncio.to_thread(self._meter.complete, self._name, request)


def in_engine(method: str, arena: Arena, budget: int) -> Found:
    _meter.set(arena.meter)
    settings = {
        "target": f"local:{arena.model_name}",  # a connection that every archive has
        "optimizer": f"local:{arena.optimizer}",
        "method": method,
        "harness": arena.settings,
        "grader": EXACT,
        "seed": arena.seed,
        "max_rollouts": budget,
        "repeats": 1,
    }
    seed_skill = skill_with(arena.problem.instructions)
    with ended_run(seed_skill, arena.problem.tasks, settings) as (scope, run_id):
        run = runs.get(scope, run_id)
        if run.status != "finished" and not run.stop_reason.startswith(NEVER_USABLE):
            raise RuntimeError(f"{method} stopped: {run.stop_reason}")
        samples = runs.samples(scope, run, EVERYTHING).items
        asked = runs.calls(scope, run, EVERYTHING, role="optimizer").items
        return Found(
            chat.instructions(skills.load(scope, run.best_version))[0].content,
            sum(sample.split != "test" for sample in samples),
            sum(call.key != "probe" for call in asked),
            [step.model_dump(mode="json") for step in runs.steps(scope, run, EVERYTHING).items],
        )


def gepa(variant: str, arena: Arena, budget: int) -> Found:
    """It stops after the iteration that reaches the budget, and so may spend a little more."""
    spent = {"rollouts": 0, "optimizer_calls": 0}

    def roll_out(instructions: str, task: Task) -> Graded:
        spent["rollouts"] += 1
        return arena.roll_out(instructions, task)

    def reflect(prompt: str) -> str:
        spent["optimizer_calls"] += 1
        question = Message(role="user", content=prompt)
        request = Request(messages=(question,), max_tokens=arena.meter.most_tokens)
        return arena.meter.complete(arena.optimizer, request).text

    problem = arena.problem
    best = Peer(roll_out, reflect).optimize(
        problem.instructions,
        problem.split("train"),
        problem.split("val"),
        seed=arena.seed,
        max_metric_calls=budget,
        **VARIANTS[variant],
    )
    return Found(best, **spent)


def paste(arena: Arena, budget: int) -> Found:
    """Go through train, pasting the failures with their answers, until a pass adds none."""
    train, pasted, spent = arena.problem.split("train"), list[Task](), 0
    random.Random(arena.seed).shuffle(train)

    def with_examples(tasks: list[Task]) -> str:
        examples = (f"Message: {task.input}\nAnswer: {task.expected}" for task in tasks)
        return "\n\n".join([arena.problem.instructions, *["Examples:"] * bool(tasks), *examples])

    while True:
        before = len(pasted)
        for block in chunks([task for task in train if task not in pasted], PASTE_BLOCK):
            text, block = with_examples(pasted), block[: budget - spent]
            spent += len(block)
            for failed in [task for task in block if not arena.roll_out(text, task).score]:
                if skill_with(with_examples([*pasted, failed])).tokens <= LEAST_GROWTH_CAP:
                    pasted.append(failed)
        if len(pasted) == before:
            return Found(with_examples(pasted), spent)


METHODS: dict[str, Callable[[Arena, int], Found]] = {
    "seed": lambda arena, _: Found(arena.problem.instructions),
    "paste": paste,
    "GEPA": partial(gepa, "GEPA"),
    "GEPA tuned": partial(gepa, "GEPA tuned"),
    "skillopt": partial(in_engine, "skillopt"),
    "ratchet": lambda arena, budget: in_engine("ratchet", arena, budget // 2),
}
