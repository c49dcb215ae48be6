"""A run from start to end: pilot, search and final test, or one evaluation."""

from skillratchet.archive import progress, runs
from skillratchet.archive.tables import Json
from skillratchet.records import Estimate, Phase, PilotGrade, Report, StepRecord
from skillratchet.settings.methods import PILOT_TASKS
from worker.engine.budget import OUT_OF_DOLLARS, OUT_OF_TIME
from worker.engine.context import RunContext
from worker.engine.inner_run import losses_on_test
from worker.engine.pace import Pace, search_limits, whole_caps
from worker.engine.results import Rollout
from worker.engine.runner import Runner
from worker.engine.scoring import evaluate, final_test
from worker.engine.search import Checkpoint, Search
from worker.engine.signals import BudgetSpent, Failure, Fault, Pause
from worker.engine.tasks import load_tasks
from worker.methods import METHODS
from worker.models import ModelError
from worker.prompts import clip

SHOWN_CHARACTERS = 500


async def advance(context: RunContext) -> Json:
    """Take the run as far as it goes, and return the columns of its finished row."""
    run, report = context.run, runs.report_of(context.run)
    await _start_models(context)
    context.budget.limits = whole_caps(context)
    if run.phase == "evaluation":
        reason = await evaluate(context, report)
        return {"stop_reason": reason, "report": report.model_dump(mode="json")}
    assert report.estimate
    if run.phase == "pilot":
        await _pilot(context, report, report.estimate)
    if run.phase == "search":
        await _search(context, report, report.estimate)
    context.budget.limits = whole_caps(context)
    verdict = await final_test(context, report)
    report.notes += losses_on_test(context)
    reason = context.checkpoint["stop_reason"]
    return {"verdict": verdict, "stop_reason": reason, "report": report.model_dump(mode="json")}


async def _start_models(context: RunContext) -> None:
    for role in context.settings.roles:
        try:
            await context.model(role).model.ready()
        except ModelError as error:
            raise Pause(f"The {role} model {context.model(role).name}: {error}") from None


async def _pilot(context: RunContext, report: Report, estimate: Estimate) -> None:
    """Three train tasks show that the setup works, and what a rollout costs."""
    runner = Runner(context, Pace())
    tasks = load_tasks(context, "train")[: min(PILOT_TASKS, estimate.search_rollouts)]
    jobs = runner.jobs([context.run.seed_version], tasks, [0], fresh=False)
    try:
        finished = await runner.run(jobs, "Pilot", traces=True)
        if not finished:
            await context.probe("target")
        if context.model("optimizer") is not context.model("target"):
            await context.probe("optimizer")
    except Fault as fault:
        raise Pause(str(fault)) from None
    except BudgetSpent as spent:
        _unless_inner(context, spent)
        raise Failure(f"The cap is too small even for the pilot. {spent}") from None
    rollouts = [rollout for rollout in finished if isinstance(rollout, Rollout)]
    pace = runner.pace
    if not context.run.parent_id:
        _refuse_small_caps(context, pace, estimate)
    total = estimate.search_rollouts + estimate.test_rollouts
    estimate.minutes = pace.seconds_for(total, context) / 60
    if estimate.usd is not None:
        estimate.usd = max(estimate.usd, pace.usd_for(total))
    report.pilot = [_shown(rollout, context) for rollout in rollouts]
    checkpoint = Checkpoint(pace=pace, guidance=context.guidance()).model_dump()
    context.run.report = report.model_dump(mode="json")
    _enter(context, "search", checkpoint, None, report=context.run.report)


def _refuse_small_caps(context: RunContext, pace: Pace, estimate: Estimate) -> None:
    caps, left = whole_caps(context), search_limits(context, pace, estimate)
    if caps.usd and left.usd is not None and left.usd <= pace.usd:
        needed = f"${caps.usd - left.usd + pace.usd:.3g}"
    elif caps.seconds and left.seconds is not None and left.seconds <= 0:
        needed = f"{(caps.seconds - left.seconds) / 60:.3g} minutes"
    else:
        return
    raise Failure(f"The cap is too small: by the pilot, the final test alone needs {needed}.")


def _shown(rollout: Rollout, context: RunContext) -> PilotGrade:
    return PilotGrade(
        task=rollout.task_id,
        input=clip(rollout.task.input, SHOWN_CHARACTERS),
        expected=rollout.task.expected and clip(rollout.task.expected, SHOWN_CHARACTERS),
        output=clip(rollout.outcome.output, SHOWN_CHARACTERS),
        score=getattr(rollout, context.settings.metric),
        feedback=clip(rollout.grade.feedback, SHOWN_CHARACTERS),
    )


async def _search(context: RunContext, report: Report, estimate: Estimate) -> None:
    search = Search(context, estimate)
    try:
        reason = await METHODS[context.settings.method](search)
    except BudgetSpent as spent:
        _unless_inner(context, spent)
        reason = str(spent)
    search.optimizer.tally.require_usable()
    context.run.best_version = search.best.hash
    step = search.step
    step.summary, step.best_version = step.summary or f"Cut short. {reason}", search.best.hash
    last_step = step if step.edits or step.candidates else None
    report.notes += search.findings
    columns = {"best_version": search.best.hash, "report": report.model_dump(mode="json")}
    _enter(context, "test", {"stop_reason": reason}, last_step, **columns)


def _unless_inner(context: RunContext, spent: BudgetSpent) -> None:
    """Its outer run's cap ends an inner run at once, since half a search is no fair sample."""
    if context.run.parent_id and str(spent) in (OUT_OF_DOLLARS, OUT_OF_TIME):
        raise spent


def _enter(
    context: RunContext, phase: Phase, checkpoint: Json, step: StepRecord | None, **columns: object
) -> None:
    """Move to the next phase, along with the step that ended the last one."""
    columns |= {"phase": phase, "checkpoint": checkpoint}
    context.write(lambda scope: progress.commit(scope, context.lease, step, **columns))
    if step or context.run.phase == "pilot":
        context.next_step()
    context.run.phase, context.checkpoint = phase, checkpoint
