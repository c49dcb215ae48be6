"""`ratchet` on the simulator with no archive behind it, for benchmarks of a million rollouts.

Its prompts, edits, guards and gates are the product's. A test holds it to the engine's results.
"""

import asyncio
import random
from types import SimpleNamespace

from benchmarks.simulator.provider import Provider
from skillratchet.datasets import Task
from skillratchet.gates.verdict import verdict_of
from skillratchet.grading import GraderSettings
from skillratchet.outcome import Outcome
from skillratchet.records import StepRecord
from skillratchet.settings.methods import PILOT_TASKS
from skillratchet.settings.run import RunSettings
from skillratchet.skills import Skill
from worker.engine.optimizer import Optimizer, Tally
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import BudgetSpent
from worker.graders.text import grade_text
from worker.harnesses.traces import trace_of
from worker.methods import METHODS
from worker.models import Reply
from worker.prompts import render

EXACT, NO_TRACE = GraderSettings(name="exact"), trace_of("chat", "sim-target", [])


class MemorySearch(Search):
    def __init__(self, provider: Provider, seed: Skill, settings: RunSettings) -> None:
        self._provider, self.settings = provider, settings
        self.seed = self.best = seed
        self.versions = {seed.hash: seed}
        self.steps: list[tuple[int, StepRecord]] = []  # each with the cost so far
        self._tasks = {split: self._load(split) for split in ("train", "val", "test", "regression")}
        self.train = {task.id: task for task in self._tasks["train"]}
        self._rollouts: dict[tuple[str, str, int], Rollout] = {}
        self._runner = SimpleNamespace(jobs=self._keys)
        self.optimizer = Optimizer(None, Tally())
        self.optimizer.call = self._ask_optimizer
        self._open_step()

    def optimize(self) -> None:
        async def pilot_and_search() -> None:
            await self.roll_out([self.seed], self._tasks["train"][:PILOT_TASKS])
            self._provider.optimizer(render("probe"))
            await METHODS["ratchet"](self)

        asyncio.run(pilot_and_search())
        self.commit(None)

    def verdict(self) -> str:
        if self.best == self.seed:
            return "unchanged"
        jobs = self._keys([self.seed.hash, self.best.hash], self._tasks["test"], [0], True)
        pairs = self.pairs([self._roll_out(*job) for job in jobs], self.seed, self.best)
        return verdict_of(pairs.compare())

    @property
    def rollouts_left(self) -> int:
        return self.settings.max_rollouts - len(self._rollouts)

    def restore(self, fresh):
        return fresh

    def commit(self, state) -> None:
        self.step.best_version = self.best.hash
        self.steps.append((self._provider.cost, self.step))
        self._open_step()

    def store(self, skill: Skill, parent: Skill) -> Skill:
        return self.versions.setdefault(skill.hash, skill)

    def _open_step(self) -> None:
        self.step = StepRecord(number=len(self.steps) + 1)
        self.random = random.Random(f"{self.settings.seed} step {self.step.number}")

    def _load(self, split: str) -> list[Task]:
        tasks = [
            Task(id=task.id, input=task.question, expected=task.answer, split=split)
            for task in self._provider.world.split(split)
        ]
        random.Random(f"{self.settings.seed} {split}").shuffle(tasks)
        return tasks

    @staticmethod
    def _keys(versions, tasks, repeats, fresh):
        return [(version, task, n) for task in tasks for n in repeats for version in versions]

    async def _run(self, jobs, activity, traces):
        for version, task, repeat in jobs:
            if (version, task.id, repeat) not in self._rollouts:
                if self.rollouts_left <= 0:
                    raise BudgetSpent("Reached the cap on rollouts.")
                self._rollouts[version, task.id, repeat] = self._roll_out(version, task, repeat)
        return [self._rollouts[version, task.id, repeat] for version, task, repeat in jobs]

    def _roll_out(self, version: str, task: Task, repeat: int) -> Rollout:
        output = self._provider.target(f"{self.versions[version].body}\n{task.input}")
        grade, outcome = grade_text(EXACT, task, output), Outcome(output=output, trace=NO_TRACE)
        return Rollout(version, task.id, grade.hard, grade.soft, 0, 0, task, outcome, grade)

    async def _ask_optimizer(self, request) -> Reply:
        prompt = request.messages[0].content
        return Reply(text=self._provider.optimizer(prompt, request.json_schema))
