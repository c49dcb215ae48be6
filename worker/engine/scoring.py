"""From held-out rollouts to numbers: the verdict, an evaluation's score, a judge's preferences."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from skillratchet.archive import datasets, skills
from skillratchet.archive.tables import Json
from skillratchet.datasets import Split, Task
from skillratchet.gates.intervals import Comparison
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.verdict import Verdict, non_inferiority_verdict, tasks_to_settle
from skillratchet.kernels import KernelScores
from skillratchet.records import AgainstResult, Report, Shrinkage, SplitScore, TestResult
from worker.engine.context import RunContext
from worker.engine.pace import Pace
from worker.engine.results import Measure, Rollout, task_scores
from worker.engine.runner import Runner
from worker.engine.signals import Failure, Fault, Pause, gather
from worker.engine.tasks import load_tasks, repeats_apart
from worker.graders import judges
from worker.kernels import scores as kernel_scores
from worker.kernels.job import Result


async def final_test(context: RunContext, report: Report) -> Verdict:
    seed, best = context.run.seed_version, context.run.best_version
    pairs, at_worst = await _pairs(context, report, (seed, best), "test", fresh=True)
    comparison, same = pairs.compare(), seed == best
    shrink = _shrinkage(context, report, pairs)
    margin = shrink.margin if shrink else 0.0
    verdict: Verdict = "unchanged" if same else _verdict(report, pairs, at_worst, margin)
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
        tasks_to_settle=_to_settle(comparison, margin) if verdict == "inconclusive" else None,
        shrink=shrink,
        these_tasks=len(load_tasks(context, "test")) if context.settings.these_tasks_only else None,
    )
    return verdict


def _verdict(report: Report, pairs: Pairs, at_worst: Pairs, margin: float = 0.0) -> Verdict:
    """A version may itself cause errors, such as a content filter's, on the tasks it would fail."""
    verdict = non_inferiority_verdict(pairs.compare(), margin)
    if verdict != "improved" or non_inferiority_verdict(at_worst.compare(), margin) == verdict:
        return verdict
    report.notes.append(
        f"Only the new version left {len(at_worst) - len(pairs)} tasks unfinished. Had it failed "
        "them there would be no proved gain, so the result is inconclusive."
    )
    return "inconclusive"


def _shrinkage(context: RunContext, report: Report, pairs: Pairs) -> Shrinkage | None:
    """Only a version that is in fact shorter earns the margin."""
    run, settings = context.run, context.settings
    seed, best = context.skill(run.seed_version).tokens, context.skill(run.best_version).tokens
    if settings.objective != "shrink" or best >= seed:
        return None
    margin = settings.shrink_margin * pairs.unit
    loss = pairs.score(margin) if pairs.timed else f"{100 * margin:g} points"
    report.notes.append(
        f"The skill shrank from {seed:,} to {best:,} tokens. That counts as improved if the test "
        f"rules out a loss of {loss}."
    )
    return Shrinkage(seed_tokens=seed, best_tokens=best, margin=margin)


def _to_settle(comparison: Comparison, margin: float) -> int | None:
    """Ruling out a loss of the margin is like proving a gain that is larger by the margin."""
    low, high = comparison.interval
    moved = {
        "difference": comparison.difference + margin,
        "interval": (low + margin, high + margin),
    }
    return tasks_to_settle(comparison.model_copy(update=moved))


async def evaluate(context: RunContext, report: Report) -> str:
    settings, version = context.settings, context.run.seed_version
    other = settings.against or version
    if fresh := _was_searched_on(context, version):
        report.notes.append(
            f"A search that led to this version used these {settings.split} tasks, so its score "
            "flatters. The rollouts are fresh, but only test is proof."
        )
    pairs, at_worst = await _pairs(context, report, (other, version), settings.split, fresh)
    score = pairs.summarize()
    report.score = SplitScore(split=settings.split, **score.model_dump())
    if settings.against:
        comparison = pairs.compare()
        report.against = AgainstResult(
            version=other,
            n=comparison.n,
            mean=comparison.before,
            difference=comparison.difference,
            interval=(0, 0) if other == version else comparison.interval,
            verdict="unchanged" if other == version else _verdict(report, pairs, at_worst),
        )
    return f"Scored {len(pairs)} {settings.split} tasks."


def _was_searched_on(context: RunContext, version: str) -> bool:
    """The search kept what was lucky on its own rollouts, so those would favour it again."""
    with context.archive.scope(context.run.project_id) as scope:
        seen = datasets.trained_keys(scope, skills.get_version(scope, version))
    return bool(seen) and any(t.key in seen for t in load_tasks(context, context.settings.split))


async def blind_preferences(
    context: RunContext, rollouts: Sequence[Rollout], old: str, new: str
) -> tuple[int, int] | None:
    """How often the judge prefers each version's output, or None if it judged none."""
    before = {each.task_id: each.outcome.output for each in rollouts if each.version == old}
    scores = await gather(
        _preference(context, each.task, before[each.task_id], each.outcome.output)
        for each in rollouts
        if each.version == new and before.get(each.task_id) not in (None, each.outcome.output)
    )
    judged = [score for score in scores if score is not None]
    return (sum(s < 0.5 for s in judged), sum(s > 0.5 for s in judged)) if judged else None


async def _preference(context: RunContext, task: Task, old: str, new: str) -> float | None:
    ask, grader = (
        partial(context.call, "judge", purpose=(context.step, task.id)),
        context.settings.grader,
    )
    rubric = task.rubric or (grader.rubric if grader else None) or ""
    try:
        return (await judges.compare(ask, task, new, old, rubric)).score
    except Fault as fault:
        if fault.kind == "rejected":  # a replay would read the same reply, so pausing mends nothing
            return None
        raise Pause(str(fault)) from None


def _kernel_scores(
    measures: Sequence[Measure], versions: Sequence[str], split: Split
) -> list[KernelScores]:
    """For each version and level of evidence apart, on the tasks that every version finished."""
    shared = set.intersection(*({m.task_id for m in measures if m.version == v} for v in versions))
    results: dict[str, list[Result]] = {version: [] for version in versions}
    for each in measures:
        if isinstance(each, Rollout) and each.outcome.kernel and each.task_id in shared:
            results[each.version].append(cast(Result, each.outcome.kernel.model_dump()))
    return [
        KernelScores(version=version, split=split, evidence=level, **cast(Json, summary))
        for version in results
        for level, summary in kernel_scores.summarize(results[version]).items()
    ]


async def _pairs(
    context: RunContext, report: Report, versions: Sequence[str], split: Split, fresh: bool
) -> tuple[Pairs, Pairs]:
    """On the tasks that both finished; and also counting the second's unfinished ones as lost."""
    settings, runner, tasks = context.settings, Runner(context, Pace()), load_tasks(context, split)
    jobs = runner.jobs(versions, tasks, range(settings.repeats or 1), fresh)
    activity = "Final test" if context.run.kind == "optimize" else "Evaluating"
    measures = await runner.run(jobs, activity, traces=settings.timed, until_cap=True)
    report.kernels = _kernel_scores(measures, versions, split)
    size, units = len(tasks), f"{split} tasks"
    if settings.these_tasks_only:
        measures, size, units = repeats_apart(measures), size * (settings.repeats or 1), "repeats"
    before, after = (task_scores(measures, version, settings.metric) for version in versions)
    pairs = Pairs.of(before, after, settings.bounded, settings.timed)
    if not pairs:
        raise Failure(f"No {split} task finished: each ended in an error, or a cap was reached.")
    if missing := size - len(pairs):
        report.notes.append(
            f"{missing} of {size} {units} are left out: "
            "a rollout ended in an error, or a cap was reached."
        )
    return pairs, pairs.with_losses(before)
