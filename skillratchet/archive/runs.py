"""Runs, as people read and steer them."""

from collections.abc import Sequence

from sqlalchemy import select, update

from skillratchet.archive import inner_runs, trials
from skillratchet.archive.database import wake_after_commit
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Call, DeletedRun, Rollout, Run, Sample, Step, utc_now
from skillratchet.errors import ConflictError, NotFoundError
from skillratchet.outcome import Outcome
from skillratchet.records import ACTIVE, ENDED, Report, Status, StepRecord
from skillratchet.settings.run import RunSettings


def create(scope: Scope, run: Run) -> Run:
    wake_after_commit(scope.session, "runs")
    return scope.add(run)


def get(scope: Scope, id: str) -> Run:
    try:
        return scope.get(Run, f"run {id!r}", Run.id == id)
    except NotFoundError:
        if gone := scope.find(DeletedRun, DeletedRun.id == id):
            raise NotFoundError(f"Run {id} was deleted by {gone.deleted_by}.") from None
        raise


def with_idempotency_key(scope: Scope, key: str) -> Run | None:
    return scope.find(Run, Run.idempotency_key == key)


def settings_of(run: Run) -> RunSettings:
    return RunSettings.model_validate(run.settings)


def report_of(run: Run) -> Report:
    return Report.model_validate(run.report)


def usd_of(run: Run) -> float | None:
    """What the run has cost, or None if any of its models has no price."""
    amounts = [spend.usd for spend in run.spend if spend.usd is not None]
    return sum(amounts) if amounts and len(amounts) == len(run.spend) else None


def pause(scope: Scope, id: str, by: str) -> Run:
    return _move(scope, id, (*ACTIVE, "paused"), "paused", f"Paused by {by}.")


def resume(scope: Scope, id: str) -> Run:
    wake_after_commit(scope.session, "runs")
    run = _move(scope, id, (*ACTIVE, "paused"), "queued", None)
    run.attempts = 0
    return run


def stop_waiting(scope: Scope, id: str) -> Run:
    wake_after_commit(scope.session, "runs")
    return _move(scope, id, ("awaiting_approval",), "queued", None)


def cancel(scope: Scope, id: str, by: str) -> Run:
    unended: tuple[Status, ...] = (*ACTIVE, "paused", "awaiting_approval", "cancelled")
    return _move(scope, id, unended, "cancelled", f"Cancelled by {by}.")


def steps(scope: Scope, run: Run, window: Window) -> Page[StepRecord]:
    found = scope.page(select(Step.record).where(Step.run_id == run.id), window, Step.number)
    return Page([StepRecord.model_validate(record) for record in found.items], found.total)


def step(scope: Scope, run: Run, number: int) -> StepRecord:
    if not 0 < number <= run.step or not (found := scope.session.get(Step, (run.id, number))):
        raise NotFoundError(f"This run has no step {number}.")
    return StepRecord.model_validate(found.record)


def samples(scope: Scope, run: Run, window: Window, **equal: str | None) -> Page[Sample]:
    filters = {column: value for column, value in equal.items() if value is not None}
    query = select(Sample).filter_by(run_id=run.id, **filters)
    return scope.page(query, window, Sample.step, Sample.task_id, Sample.rollout_key)


def sample_with_outcome(scope: Scope, run: Run, key: str) -> tuple[Sample, Outcome | None]:
    if (sample := scope.session.get(Sample, (run.id, key))) is None:
        raise NotFoundError(f"This run has no rollout {key!r}.")
    rollout = scope.find(Rollout, Rollout.key == key, Rollout.paid_by == sample.paid_by)
    return sample, Outcome.model_validate(rollout.outcome) if rollout else None


def calls(scope: Scope, run: Run, window: Window, **equal: str | int | None) -> Page[Call]:
    filters = {column: value for column, value in equal.items() if value is not None}
    query = select(Call).filter_by(run_id=run.id, **filters)
    return scope.page(query, window, Call.created_at, Call.id)


def _move(
    scope: Scope, id: str, allowed: Sequence[Status], status: Status, reason: str | None
) -> Run:
    run = get(scope, id)
    if run.parent_id:
        raise ConflictError(f"An inner run pauses and ends with its outer run, {run.parent_id}.")
    scope.session.refresh(run, with_for_update={"of": Run})
    if run.status not in allowed:
        raise ConflictError(f"This run is {run.status.replace('_', ' ')}.")
    if run.status != status and not (run.status in ACTIVE and status in ACTIVE):
        run.status, run.stop_reason, run.clock = status, reason, None
        run.ended_at = utc_now() if status in ENDED else None
        inner_runs.follow(scope.session, id, status, reason)
        if status in ACTIVE:
            _forget_faults(scope, id)
    return run


def _forget_faults(scope: Scope, id: str) -> None:
    """Those that are stored, and those that work in flight has yet to report."""
    resumed = update(Run).where(Run.id.in_(inner_runs.family(id)))
    scope.session.connection().execute(resumed.values(resumes=Run.resumes + 1))
    trials.forget_errors(scope.session, id)
