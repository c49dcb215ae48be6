"""One turn of a worker's slot: hold a lease, do its work, and record how that ended."""

import asyncio
import logging
import tempfile
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from skillratchet import disk, logs
from skillratchet.archive import Archive, ArchiveError, leases, progress, runs, trials
from skillratchet.archive.leases import Lease, LeaseLostError
from skillratchet.archive.tables import Json
from skillratchet.errors import BadInputError
from skillratchet.kernels import BUILD, MEASURE
from skillratchet.records import Status
from worker.engine import phases
from worker.engine.attempt import Job, attempt
from worker.engine.budget import Limits
from worker.engine.command import run_command
from worker.engine.connection_test import greet
from worker.engine.context import RunContext
from worker.engine.generation import generate
from worker.engine.heartbeat import Heartbeat
from worker.engine.kernel_trials import KernelTrial
from worker.engine.signals import (
    AwaitingApproval,
    BudgetSpent,
    Failure,
    Fault,
    Handover,
    Interrupted,
    Pause,
    Waiting,
)

MOST_ATTEMPTS = 5  # in a row, each ending with the worker's death and no new result

log = logging.getLogger(__name__)


class Turn:
    def __init__(self, archive: Archive, lease: Lease, draining: threading.Event) -> None:
        self.archive, self.lease = archive, lease
        self.heartbeat = Heartbeat(archive, lease, draining)
        self._awaited: dict[str, Json] = {}

    def take(self) -> None:
        held = {"run" if self.lease.queue == "runs" else "trial": self.lease.id}
        with logs.about(project=self.lease.project_id, **held), suppress(LeaseLostError):
            try:
                if self.lease.queue == "runs":
                    self._advance_run()
                else:
                    self._run_trial()
            except ArchiveError as error:
                self._archive_failed(error)

    async def in_context(self, run_id: str, work: Callable[[RunContext], Awaitable[Json]]) -> Json:
        context = RunContext(self.archive, self.lease, run_id, self.heartbeat)
        self._awaited = context.awaited
        try:
            return await work(context)
        finally:
            await context.close()

    def _archive_failed(self, error: ArchiveError) -> None:
        """After an outage the lease expires and the work resumes. What would recur pauses it."""
        cause = f"The archive cannot be reached or written: {getattr(error, 'orig', error)}"
        log.warning("%s", cause)
        if disk.caused(error):
            cause = disk.advice("the archive")
        elif self.lease.attempts < MOST_ATTEMPTS:
            return
        if self.lease.queue == "runs":
            self._stop("paused", {"stop_reason": cause})
        else:
            self._finish(None, {"kind": "denied", "message": cause})

    def _where_it_died(self) -> str:
        if self.lease.queue != "runs":
            return "the same trial"
        with self.archive.scope(self.lease.project_id) as scope:
            run = runs.get(scope, self.lease.id)
        where = f"step {run.step + 1}" if run.phase == "search" else f"the {run.phase}"
        activity = run.progress.get("activity")
        return f'{where}, last seen at "{activity}"' if activity else where

    def _beating(self, work: Callable[[], Awaitable[Json]]) -> Json:
        if self.lease.attempts > MOST_ATTEMPTS:
            raise Failure(
                f"The worker died {MOST_ATTEMPTS} times in a row on {self._where_it_died()}. "
                "It may have run out of memory: its log has the exit status."
            )
        with self.heartbeat:
            return asyncio.run(self.heartbeat.watch(work()))

    def _advance_run(self) -> None:
        try:
            finished = self._beating(lambda: self.in_context(self.lease.id, phases.advance))
        except (Waiting, Interrupted):
            with self.archive.scope(self.lease.project_id, write=True) as scope:
                progress.let_go(scope, self.lease, list(self._awaited.values()))
        except AwaitingApproval as cause:
            report = cause.report.model_dump(mode="json")
            self._stop("awaiting_approval", {"stop_reason": str(cause), "report": report})
        except (Pause, BadInputError) as cause:
            self._stop("paused", {"stop_reason": str(cause)})
        except BudgetSpent as cause:  # only an inner run lets this through
            self._stop("cancelled", {"stop_reason": str(cause)})
        except Failure as cause:
            self._stop("failed", {"stop_reason": str(cause)})
        except (LeaseLostError, ArchiveError):
            raise
        except Exception as error:
            if disk.caused(error):
                self._stop("paused", {"stop_reason": disk.advice("the worker's files")})
            else:
                log.exception("Run %s failed", self.lease.id)
                self._stop("failed", {"stop_reason": f"Internal error: {error!r}"})
        else:
            self._stop("finished", finished)

    def _stop(self, status: Status, columns: Json) -> None:
        with self.archive.scope(self.lease.project_id, write=True) as scope:
            progress.stop(scope, self.lease, status, columns)
        with logs.about(status=status):
            log.info("Stopped. %s", columns["stop_reason"])

    def _run_trial(self) -> None:
        with self.archive.scope(self.lease.project_id) as scope:
            trial = trials.get(scope, self.lease.id)
        result = error = None
        try:
            _require_scratch_space()
            done = self._beating(lambda: TRIALS[trial.kind](self, trial.run_id, trial.payload))
            _require_scratch_space()
            result = done
        except Handover as moved:
            with self.archive.session(write=True) as session:
                trials.hand_over(session, self.lease, moved.work)
            return
        except Interrupted:
            with self.archive.session(write=True) as session:
                leases.release(session, self.lease)
            return
        except (LeaseLostError, ArchiveError):
            raise
        except Exception as cause:
            error = {"kind": _kind_of(cause), "message": str(cause) or repr(cause)}
        self._finish(result, error)
        log.info("Finished a %s trial. %s", trial.kind, error["message"] if error else "No fault.")

    def _finish(self, result: Json | None, error: Json | None) -> None:
        with self.archive.session(write=True) as session:
            trials.finish(session, self.lease, result, error)


def _require_scratch_space() -> None:
    """Code fails on a full disk through no fault of its own. What it wrote itself is gone now."""
    if disk.is_full(folder := Path(tempfile.gettempdir())):
        raise Fault("denied", disk.advice(f"the worker's folder {folder}"))


def _kind_of(cause: Exception) -> str:
    if isinstance(cause, Fault):
        return cause.kind
    if isinstance(cause, BudgetSpent):
        return "budget"
    if isinstance(cause, Failure):
        return "fatal"
    if isinstance(cause, BadInputError) or disk.caused(cause):
        return "denied"
    log.error("A trial failed", exc_info=cause)
    return "rejected"


async def _rollout(turn: Turn, run_id: str | None, payload: Json) -> Json:
    async def work(context: RunContext) -> Json:
        context.budget.limits = Limits.model_validate(payload["limits"])
        result = await attempt(context, Job.model_validate(payload["job"]), payload["paid_by"])
        return result.model_dump(mode="json")

    assert run_id
    return await turn.in_context(run_id, work)


async def _command(turn: Turn, run_id: str | None, payload: Json) -> Json:
    assert run_id
    return await turn.in_context(run_id, lambda context: run_command(context, payload))


async def _connection_test(turn: Turn, _: str | None, payload: Json) -> Json:
    return await greet(turn.archive, turn.lease.project_id, payload["model"])


async def _kernel(
    stage: Callable[[KernelTrial], Json], turn: Turn, run_id: str | None, payload: Json
) -> Json:
    trial = KernelTrial(turn.archive, turn.lease.project_id, run_id, payload)
    return await asyncio.to_thread(stage, trial)


TRIALS: dict[str, Callable[[Turn, str | None, Json], Awaitable[Json]]] = {
    "command": _command,
    "connection_test": _connection_test,
    "generation": lambda turn, *_: generate(turn.archive, turn.lease, turn.heartbeat),
    "rollout": _rollout,
    BUILD: partial(_kernel, KernelTrial.build),
    MEASURE: partial(_kernel, KernelTrial.measure),
}
