"""All that a method may do. It gets traces for train, numbers for val, and nothing of test."""

import random
from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar, get_args

from pydantic import BaseModel, JsonValue

from skillratchet.archive import journal, progress, runs
from skillratchet.archive.tables import Json
from skillratchet.datasets import Task
from skillratchet.gates.decision import Decision
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.triggers import TriggerScores
from skillratchet.grading import Grade
from skillratchet.records import Brief, Candidate, Estimate, SplitScore, Stage, StepRecord
from skillratchet.skills import Skill
from skillratchet.wording import scale_of
from worker.engine.attempt import Job
from worker.engine.context import RunContext
from worker.engine.optimizer import Optimizer, Tally
from worker.engine.pace import Pace, search_limits
from worker.engine.results import Measure, Quantity, Rollout, task_scores
from worker.engine.runner import Runner
from worker.engine.scoring import blind_preferences
from worker.engine.signals import AwaitingApproval, BudgetSpent, Fault, Pause
from worker.engine.tasks import load_tasks

Searched = Literal["train", "val", "regression"]
State = TypeVar("State", bound=BaseModel)

JUDGED_TASKS = 20  # in a blind A/B
HOPELESS = 8  # unusable replies, with no usable one, after which a search spends no more


class Checkpoint(BaseModel):
    """All that a run needs to go on from its last committed step."""

    method: Json | None = None
    pace: Pace = Pace()
    replies: Tally = Tally()
    guidance: list[str] = []  # people's notes, fixed for a step so that it replays alike
    findings: list[str] = []


class Search:
    """A method is `async def optimize(search) -> str`, which returns why it stopped.

    After a crash or a wait it is called again, restores its state and repeats the open step. The
    journal then answers what was asked before, so a method must draw only on `random` and on what
    it is told here. To run things side by side, it uses `signals.gather`.
    """

    def __init__(self, context: RunContext, estimate: Estimate) -> None:
        self._context, self._estimate = context, estimate
        self._saved = Checkpoint.model_validate(context.checkpoint)
        self._runner = Runner(context, self._saved.pace)
        self._tasks = {split: load_tasks(context, split) for split in get_args(Searched)}
        self.settings = context.settings
        self.harness = self.settings.harness.name if self.settings.harness else "chat"
        self.scale = scale_of(self.harness)
        self.optimizer = Optimizer(context, self._saved.replies)
        self.train = {task.id: task for task in self._tasks["train"]}
        self.domains = {  # of an outer loop's train and val tasks
            task.id: task.optimization.domain
            for task in (*self._tasks["train"], *self._tasks["val"])
            if task.optimization
        }
        self.seed = context.skill(context.run.seed_version)
        self.best = context.skill(context.run.best_version)  # the method keeps this up to date
        self.findings = self._saved.findings  # sentences that the method adds to the run's notes
        self._open_step()

    def restore(self, fresh: State) -> State:
        """The state of the last commit, or the fresh one before the first."""
        saved = self._saved.method
        return fresh if saved is None else type(fresh).model_validate(saved)

    def commit(self, state: BaseModel) -> None:
        """End the step. `step`, `best` and the state are stored together."""
        self._saved.method = state.model_dump(mode="json")
        self.step.best_version = self.best.hash
        context = self._context
        self._saved.guidance = context.guidance()
        context.write(
            progress.commit,
            context.lease,
            self.step,
            checkpoint=self._saved.model_dump(),
            best_version=self.best.hash,
        )
        self.optimizer.tally.require_usable(after=HOPELESS)
        context.next_step()
        self._runner.next_step()
        self._open_step()

    def version(self, version: str) -> Skill:
        return self._context.skill(version)

    def store(self, skill: Skill, parent: Skill) -> Skill:
        """Archive a version, as it must be before it is run."""
        self._context.write(progress.store_candidate, self._context.run, skill, parent.hash)
        pace = self._saved.pace
        pace.added_tokens = max(pace.added_tokens, skill.tokens - self.seed.tokens)
        return skill

    def size(self, split: Searched) -> int:
        return len(self._tasks[split])

    @property
    def rollouts_left(self) -> int:
        """Cached rollouts count too, so that a run does the same with a cache as without."""
        return (self._context.settings.max_rollouts or 0) - self._spent - len(self._charged)

    async def roll_out(
        self, skills: Sequence[Skill], tasks: Sequence[Task], repeat: int = 0, why: str = "Train"
    ) -> list[Rollout]:
        """Finished rollouts on train tasks. Another `repeat` gives another sample."""
        jobs = self._jobs(skills, [self.train[task.id] for task in tasks], [repeat])
        finished = await self._run(jobs, why, traces=True)
        return [rollout for rollout in finished if isinstance(rollout, Rollout)]

    async def roll_out_each(
        self, wanted: Sequence[tuple[str, str, int]], why: str
    ) -> list[Rollout | None]:
        """Any mix of version, train task and repeat as one block. An error gives None."""
        jobs = [
            job
            for version, id, repeat in wanted
            for job in self._runner.jobs([version], [self.train[id]], [repeat], fresh=False)
        ]
        finished = await self._run(jobs, why, traces=True) if jobs else []
        found = {(r.version, r.task_id): r for r in finished if isinstance(r, Rollout)}
        return [found.get((version, id)) for version, id, _ in wanted]

    async def measure(
        self,
        skills: Sequence[Skill],
        split: Searched = "val",
        first: int | None = None,
        repeats: Sequence[int] = (0,),
    ) -> list[Measure]:
        """Numbers for the `first` tasks of a split, with the versions interleaved."""
        jobs = self._jobs(skills, self._tasks[split][:first], repeats)
        return await self._run(jobs, f"Gate on {split}", traces=False)

    def pairs(
        self, measures: Sequence[Measure], before: Skill, after: Skill, of: Quantity | None = None
    ) -> Pairs:
        metric = of or self.settings.metric
        old, new = (task_scores(measures, skill.hash, metric) for skill in (before, after))
        if self.settings.timed and metric != "soft":  # a kernel's `hard` is still pass or fail
            return Pairs.of(old, new)
        return Pairs.of(old, new, self.settings.bounded, self.settings.timed)

    async def trigger_f1(
        self, skill: Skill, split: Searched, repeats: Sequence[int]
    ) -> float | None:
        """From rollouts that have been made. None if no task says whether to load the skill."""
        tasks = [task for task in self._tasks[split] if task.should_trigger is not None]
        samples = await self._runner.journaled(self._jobs([skill], tasks, repeats))
        grades = [Grade.model_validate(each.grade) for each in samples.values() if each.grade]
        return TriggerScores.of((bool(g.should_trigger), bool(g.triggered)) for g in grades).f1

    async def preferences(self, old: Skill, new: Skill) -> tuple[int, int] | None:
        """On how many val tasks a blind judge prefers the old output, and the new."""
        jobs = self._jobs([old, new], self._tasks["val"][:JUDGED_TASKS], [0])
        finished = await self._run(jobs, "Blind A/B", traces=True)
        rollouts = [rollout for rollout in finished if isinstance(rollout, Rollout)]
        return await blind_preferences(self._context, rollouts, old.hash, new.hash)

    def answer_to(self, brief: Brief) -> Brief:
        """The brief, approved or declined. Until a person has done either, the run waits."""
        report = runs.report_of(self._context.run)
        if len(report.briefs) < brief.number:
            report.briefs.append(brief)
        if report.briefs[-1].status == "waiting":
            raise AwaitingApproval(report)
        return report.briefs[-1]

    async def run_command(self, command: str, skill: Skill, files: Mapping[str, str]) -> str:
        """What it prints in a fresh sandbox, which holds the installed skill and these files."""
        payload = {"command": command, "skill": skill.hash, "files": dict(files)}
        try:
            return str((await self._context.trial("trials", "command", payload))["printed"])
        except Fault as fault:
            raise Pause(str(fault)) from None

    def note(self, stage: str, summary: str, output: JsonValue = None) -> None:
        self.step.stages.append(Stage(name=stage, summary=summary, output=output))

    def record(
        self, decision: Decision, parent: Skill, candidate: Skill, summary: str, pairs: Pairs
    ) -> None:
        """Add a candidate and a gate's decision on it to the step.

        The decision names the version that it compared with, if that was not the parent.
        """
        versions = {"parent": decision.parent or parent.hash, "candidate": candidate.hash}
        changed = {"fixed": pairs.fixed, "broken": pairs.broken}
        self.step.decisions.append(decision.model_copy(update=versions | changed))
        if any(known.version == candidate.hash for known in self.step.candidates):
            return
        score = pairs.summarize() if pairs else None
        self.step.candidates.append(
            Candidate(
                version=candidate.hash,
                parent=parent.hash,
                summary=summary,
                tokens=candidate.tokens,
                score=score and SplitScore(split=decision.split, **score.model_dump()),
            )
        )

    def _open_step(self) -> None:
        context = self._context
        self.step = StepRecord(number=context.step)
        self.random = random.Random(f"{self.settings.seed} step {context.step}")
        self.optimizer.guidance = self._saved.guidance
        if self._saved.guidance:
            self.note("Steering", "The optimizer reads the team's notes.", [*self._saved.guidance])
        with context.archive.scope(context.run.project_id) as scope:
            self._spent = journal.count_samples(scope.session, context.run.id, context.step)
            # A person may have raised the budget.
            self.settings = context.settings = runs.settings_of(runs.get(scope, context.run.id))
        self._charged: set[str] = set()
        self._keep_back_for_test()

    def _jobs(
        self, skills: Sequence[Skill], tasks: Sequence[Task], repeats: Sequence[int]
    ) -> list[Job]:
        return self._runner.jobs([skill.hash for skill in skills], tasks, repeats, fresh=False)

    async def _run(self, jobs: Sequence[Job], activity: str, traces: bool) -> list[Measure]:
        samples, step = await self._runner.journaled(jobs), self._context.step
        earlier = {
            key for key, sample in samples.items() if sample.step < step and not sample.error
        }
        new = {job.key for job in jobs} - earlier - self._charged
        if len(new) > self.rollouts_left:
            raise BudgetSpent("Reached the cap on rollouts.")
        self._charged |= new
        self._keep_back_for_test()
        return await self._runner.run(jobs, f"Step {step}: {activity}", traces=traces)

    def _keep_back_for_test(self) -> None:
        self._context.budget.limits = search_limits(self._context, self._saved.pace, self._estimate)
