"""Blocks of rollouts: from this run's journal, else from the cache, else paid for."""

import asyncio
from collections.abc import Iterator, Sequence

from skillratchet.archive import journal
from skillratchet.archive.journal import Entries
from skillratchet.archive.tables import Json, Sample
from skillratchet.datasets import Task
from skillratchet.hashing import content_key
from skillratchet.records import Progress
from worker.engine.attempt import Attempt, Job, attempt, rollout_row
from worker.engine.context import RunContext
from worker.engine.error_watch import ErrorWatch
from worker.engine.inner_run import inner_run, shaping
from worker.engine.pace import Pace
from worker.engine.results import Measure, Rollout
from worker.engine.signals import BudgetSpent, Fault, Waiting, gather
from worker.harnesses import HARNESSES
from worker.harnesses.base import Assignment


class Runner:
    def __init__(self, context: RunContext, pace: Pace) -> None:
        self.context, self.pace = context, pace
        self._slots = asyncio.Semaphore(context.settings.concurrency)
        self._started: dict[str, asyncio.Task[Measure] | Measure] = {}

    def jobs(
        self, versions: Sequence[str], tasks: Sequence[Task], repeats: Sequence[int], fresh: bool
    ) -> list[Job]:
        """Versions take turns on each task, so that a drift in the model hits them alike."""
        context, settings = self.context, self.context.settings
        target = context.model("target").identity
        setup = content_key(
            context.run.project_id, settings.harness, target, fresh and context.run.id
        )
        judge = "judge" in settings.roles and context.model("judge").identity
        grading = content_key(settings.grader, judge)
        jobs = []
        for position, task in enumerate(tasks):
            shown = content_key(setup, Assignment.of(task))
            if task.optimization:
                shown = content_key(shown, shaping(context, task.optimization))
            answers = content_key(grading, task.model_dump(exclude={"id", "split", "metadata"}))
            for repeat in repeats:
                for version in list(dict.fromkeys(versions))[:: -1 if position % 2 else 1]:
                    key = content_key(shown, version, repeat)
                    keys = {"key": key, "grade_key": content_key(key, answers)}
                    jobs.append(Job(version=version, task=task, repeat=repeat, **keys))
        return jobs

    async def journaled(self, jobs: Sequence[Job]) -> dict[str, Sample]:
        keys = [job.key for job in jobs]
        return await self.context.read(journal.samples, self.context.run.id, keys)

    async def run(
        self, jobs: Sequence[Job], activity: str, *, traces: bool = False, until_cap: bool = False
    ) -> list[Measure]:
        """The finished rollouts, in the order of the jobs. One that ended in an error is absent.

        With `until_cap`, a spent budget ends the block early instead of being raised.
        """
        self.context.heartbeat.check()
        samples = await self.journaled(jobs)
        block = _Block(self, jobs, samples, traces, activity)
        keys = [job.key for job in jobs]
        block.payers = await self.context.read(journal.payers, self.context.run.id, keys)
        lanes = min(len(jobs), self.context.settings.concurrency)
        try:
            await gather(block.work() for _ in range(lanes))
        except BudgetSpent:
            if not until_cap or self.context.run.parent_id:
                raise
        if block.waiting:
            raise Waiting
        # Only now do errors enter the journal: a block that paused the run tries them again.
        errors = [self._sample(job) | {"error": str(fault)} for job, fault in block.watch.faults]
        if errors:
            await self.context.recorder.write(Entries(samples=errors))
        return [block.finished[job.key] for job in jobs if job.key in block.finished]

    def next_step(self) -> None:
        self._started.clear()

    async def recall(self, job: Job, sample: Sample, traces: bool) -> Measure:
        assert sample.hard is not None and sample.soft is not None
        numbers = (
            job.version,
            job.task.id,
            sample.hard,
            sample.soft,
            sample.tokens,
            sample.seconds,
        )
        if not traces:
            return Measure(*numbers)
        stored = await self._stored(job, sample)
        if self.context.run.phase == "pilot":  # later, the checkpoint carries the pace
            self.pace.add(stored)
        return Rollout(*numbers, job.task, stored.outcome, stored.grade)

    async def _stored(self, job: Job, sample: Sample) -> Attempt:
        outcome = await self.context.read(journal.outcome, job.key, sample.paid_by)
        graded = {"grade": sample.grade, "judge_usd": sample.judge_usd}
        return Attempt.model_validate({"outcome": outcome, **graded})

    async def obtain(self, job: Job, paid_by: str | None, traces: bool) -> Measure:
        """Blocks that run side by side share a rollout that both ask for."""
        if job.key not in self._started:
            self._started[job.key] = asyncio.create_task(self._obtain(job, paid_by, traces))
        if not isinstance(measure := self._started[job.key], Measure):
            measure = self._started[job.key] = await measure  # a finished task holds far more
        if traces and not isinstance(measure, Rollout):  # the other block wanted only numbers
            return await self.recall(job, (await self.journaled([job]))[job.key], traces)
        return measure

    async def _obtain(self, job: Job, paid_by: str | None, traces: bool) -> Measure:
        try:
            async with self._slots:
                result = await self._attempt(job, paid_by)
        except Fault:
            await self.context.recorder.write(Entries(errors=1))
            raise
        self.pace.add(result)
        outcome, grade = result.outcome, result.grade
        rollouts = [] if paid_by else [rollout_row(self.context, job, outcome)]
        sample = self._sample(job) | {
            "paid_by": paid_by or self.context.run.id,
            "cached": paid_by not in (None, self.context.run.id),
            "judge_usd": result.judge_usd,
            "hard": grade.hard,
            "soft": grade.soft,
            "grade": grade.model_dump(),
            "tokens": outcome.tokens,
            "seconds": outcome.seconds,
        }
        await self.context.recorder.write(Entries(rollouts=rollouts, samples=[sample]))
        numbers = (
            job.version,
            job.task.id,
            grade.hard,
            grade.soft,
            outcome.tokens,
            outcome.seconds,
        )
        return Rollout(*numbers, job.task, outcome, grade) if traces else Measure(*numbers)

    async def _attempt(self, job: Job, paid_by: str | None) -> Attempt:
        context = self.context
        if paid_by and (sample := await context.read(journal.graded, job.grade_key, paid_by)):
            return await self._stored(job, sample)
        if job.task.optimization:
            return await inner_run(context, job)
        assert context.settings.harness
        if HARNESSES[context.settings.harness.name].queued:
            payload = {"job": job.model_dump(mode="json"), "paid_by": paid_by}
            return Attempt.model_validate(await context.trial("trials", "rollout", payload))
        return await attempt(context, job, paid_by)

    def _sample(self, job: Job) -> Json:
        return {
            "run_id": self.context.run.id,
            "rollout_key": job.key,
            "grade_key": job.grade_key,
            "step": self.context.step,
            "version": job.version,
            "task_id": job.task.id,
            "split": job.task.split,
            "repeat": job.repeat,
            "paid_by": self.context.run.id,
            "cached": False,
            "judge_usd": 0.0,
            "hard": None,
            "soft": None,
            "grade": None,
            "tokens": 0,
            "seconds": 0.0,
            "error": None,
        }


class _Block:
    """The jobs of one call to `Runner.run`, which its lanes take in order."""

    def __init__(
        self,
        runner: Runner,
        jobs: Sequence[Job],
        samples: dict[str, Sample],
        traces: bool,
        activity: str,
    ) -> None:
        self.finished: dict[str, Measure] = {}
        self.payers: dict[str, str] = {}
        self.waiting = False
        self.watch = ErrorWatch(runner.context, jobs)
        self._runner, self._samples, self._traces = runner, samples, traces
        self._remaining: Iterator[Job] = iter(jobs)
        self._progress = Progress(activity=activity, total=len(jobs))
        runner.context.heartbeat.progress = self._progress

    async def work(self) -> None:
        try:
            while job := next(self._remaining, None):
                await self._finish(job)
        except Exception:
            self._remaining = iter(())
            raise

    async def _finish(self, job: Job) -> None:
        runner, sample = self._runner, self._samples.get(job.key)
        try:
            if sample and sample.error is None:
                self.finished[job.key] = await runner.recall(job, sample, self._traces)
            elif not sample or sample.step < runner.context.step:  # an earlier step's error
                paid_by = self.payers.get(job.key)
                self.finished[job.key] = await runner.obtain(job, paid_by, self._traces)
        except Waiting:
            self.waiting = True
            return
        except Fault as fault:
            await self.watch.add(job, fault)
        self._progress.done += 1
        runner.context.heartbeat.progress = self._progress
