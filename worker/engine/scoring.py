"""The numbers that a run ends with: the verdict on test, or an evaluation's score."""

from collections.abc import Sequence

from skillratchet.datasets import Split
from skillratchet.gates.intervals import summarize
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.verdict import Verdict, tasks_to_settle, verdict_of
from skillratchet.records import AgainstResult, Report, SplitScore, TestResult
from worker.engine.context import RunContext
from worker.engine.pace import Pace
from worker.engine.results import task_scores
from worker.engine.runner import Runner
from worker.engine.signals import Failure
from worker.engine.tasks import load_tasks


async def final_test(context: RunContext, report: Report) -> Verdict:
    seed, best = context.run.seed_version, context.run.best_version
    pairs = await _pairs(context, report, (seed, best), "test", fresh=True)
    comparison, same = pairs.compare(), seed == best
    verdict: Verdict = "unchanged" if same else verdict_of(comparison)
    report.test = TestResult(
        n=comparison.n,
        repeats=context.settings.repeats or 1,
        seed=comparison.before,
        best=comparison.after,
        difference=comparison.difference,
        interval=(0, 0) if same else comparison.interval,
        p_value=comparison.p_value,
        fixed=comparison.fixed,
        broken=comparison.broken,
        tasks_to_settle=tasks_to_settle(comparison) if verdict == "inconclusive" else None,
    )
    return verdict


async def evaluate(context: RunContext, report: Report) -> str:
    settings, version = context.settings, context.run.seed_version
    other = settings.against or version
    pairs = await _pairs(context, report, (other, version), settings.split, fresh=False)
    score = summarize(pairs.after, pairs.bounded)
    report.score = SplitScore(split=settings.split, **score.model_dump())
    if settings.against:
        comparison = pairs.compare()
        report.against = AgainstResult(
            version=other,
            n=comparison.n,
            mean=comparison.before,
            difference=comparison.difference,
            interval=(0, 0) if other == version else comparison.interval,
            verdict="unchanged" if other == version else verdict_of(comparison),
        )
    return f"Scored {len(pairs)} {settings.split} tasks."


async def _pairs(
    context: RunContext, report: Report, versions: Sequence[str], split: Split, fresh: bool
) -> Pairs:
    settings, runner, tasks = context.settings, Runner(context, Pace()), load_tasks(context, split)
    jobs = runner.jobs(versions, tasks, range(settings.repeats or 1), fresh)
    measures = await runner.run(jobs, "Final test" if fresh else "Evaluating", until_cap=True)
    pairs = Pairs.of(*(task_scores(measures, version, settings.metric) for version in versions))
    if not pairs:
        raise Failure(f"No {split} task finished: each ended in an error, or a cap was reached.")
    if missing := len(tasks) - len(pairs):
        report.notes.append(
            f"{missing} of {len(tasks)} {split} tasks are left out: "
            "a rollout ended in an error, or a cap was reached."
        )
    return pairs
