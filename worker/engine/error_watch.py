"""What the errors in a block of rollouts mean for the run."""

import asyncio
from collections.abc import Sequence

from worker.engine.attempt import Job
from worker.engine.context import RunContext
from worker.engine.signals import Fault, Pause

MOST_ERROR_SHARE = 0.3  # of a block's tasks
FEW_ERRORS = 5  # fewer tasks than this never pause a run whose models still answer


class ErrorWatch:
    """Tells an outage, which pauses the run, from a few bad requests, which are left out."""

    def __init__(self, context: RunContext, jobs: Sequence[Job]) -> None:
        self.faults: list[tuple[Job, Fault]] = []
        self._context = context
        self._most = max(FEW_ERRORS, MOST_ERROR_SHARE * len({job.task.id for job in jobs}))
        self._probe: asyncio.Task[None] | None = None

    async def add(self, job: Job, fault: Fault) -> None:
        self.faults.append((job, fault))
        if fault.kind == "denied":
            raise Pause(str(fault))
        if len({job.task.id for job, _ in self.faults}) >= self._most:
            raise Pause(f"{len(self.faults)} rollouts ended in an error. {fault}")
        if fault.kind == "unavailable":
            if self._probe is None or self._probe.done():
                self._probe = asyncio.create_task(self._check_models())
            await self._probe

    async def _check_models(self) -> None:
        try:
            for role in self._context.settings.roles:
                if role != "optimizer":
                    await self._context.probe(role)
        except Fault as fault:
            raise Pause(str(fault)) from None
