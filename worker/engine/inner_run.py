"""A rollout of a meta-skill: an ordinary run that follows it, and whose gain is the score."""

import asyncio

from skillratchet import submission
from skillratchet.archive import Scope, leases, optimizations, runs
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Run
from skillratchet.datasets.task import Optimization
from skillratchet.grading import Grade
from skillratchet.meta_skill import inner_settings
from skillratchet.outcome import Outcome
from skillratchet.records import ENDED
from skillratchet.search_tree import SearchTree
from skillratchet.wording import headline, scale_of
from worker.engine.attempt import Attempt, Job
from worker.engine.context import RunContext
from worker.engine.optimizer import NEVER_USABLE
from worker.engine.signals import BudgetSpent, Fault, Interrupted, Waiting
from worker.harnesses.traces import trace_of
from worker.models import Message
from worker.prompts import render


async def inner_run(context: RunContext, job: Job) -> Attempt:
    """Start it, or read how it ended. In between, the outer run waits and holds no slot."""
    if result := await asyncio.to_thread(context.write, _advance, context, job):
        return result
    raise Waiting


def shaping(context: RunContext, task: Optimization) -> object:
    """All that shapes an inner run, bar the meta-skill and the repeat."""
    models = [context.model(role).identity for role in context.settings.roles]
    settings = inner_settings(context.settings, task, "", 0)
    return models, settings.model_dump(exclude={*context.settings.roles, "concurrency"})


def losses_on_test(context: RunContext) -> list[str]:
    """A verdict is on the mean, so a domain that lost gets a note of its own."""
    with context.archive.scope(context.run.project_id) as scope:
        gains = optimizations.domains_on_test(scope, context.run)
    return [f"On test: {gain.loss}" for gain in gains if gain.hurt]


def _advance(scope: Scope, context: RunContext, job: Job) -> Attempt | None:
    key = f"{context.run.id}:{job.key}"
    if (run := runs.with_idempotency_key(scope, key)) is None:
        _start(scope, context, job, key)
        return None
    if run.status == "cancelled":  # by a cap. A run that was cut short says nothing of its gain
        raise BudgetSpent(run.stop_reason)
    return _result(scope, run, job) if run.status in ENDED else None


def _start(scope: Scope, context: RunContext, job: Job, key: str) -> None:
    assert job.task.optimization
    context.budget.check_time()
    # This locks the outer run, so a pause either comes first or finds the new run.
    if not leases.renew(scope.session, context.lease, context.archive.config.lease_seconds):
        raise Interrupted
    settings = inner_settings(context.settings, job.task.optimization, job.version, job.repeat)
    run = submission.submit(scope, settings, context.run.created_by, key)
    run.parent_id, run.allowance = context.run.id, context.budget.limits.model_dump()


def _result(scope: Scope, run: Run, job: Job) -> Attempt:
    """A meta-agent that gets nowhere is the meta-skill's failure. Any other is an error."""
    report, reason = runs.report_of(run), run.stop_reason or ""
    if run.status == "failed" and not reason.startswith(NEVER_USABLE):
        raise Fault("rejected", f"The inner run {run.id} failed. {reason}")
    test = report.test
    # A gain in speedup is taken as a share, so that it weighs like one in pass rate.
    gain = test.difference / max(1, test.seed, test.best) if test else 0.0
    tree = SearchTree.of(runs.steps(scope, run, Window(1000)).items)
    story = render("infinity/story", tree=tree, ending=reason)
    told = [Message(role="user", content=job.task.input), Message(role="assistant", content=story)]
    outcome = Outcome(
        output=story,
        trace=trace_of("inner-run", run.target, told),
        failure=None if test else reason,
        inner_run=run.id,
        tokens=sum(spend.input_tokens + spend.output_tokens for spend in run.spend),
        seconds=run.seconds,
        usd=runs.usd_of(run) or 0,
    )
    feedback = headline(run.verdict, report, scale_of(run.settings["harness"]["name"])) or reason
    grade = Grade(hard=gain, soft=gain, feedback=feedback, answer=f"{gain:+.3f}")
    return Attempt(outcome=outcome, grade=grade)
