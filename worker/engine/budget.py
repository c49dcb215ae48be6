"""Dollars and minutes. Money is set aside before a call, in the archive, so all workers agree."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from pydantic import BaseModel

from skillratchet.archive import Archive, journal
from skillratchet.archive.tables import Run
from worker.engine.signals import BudgetSpent

OUT_OF_DOLLARS = "Reached the dollar cap."
OUT_OF_TIME = "Reached the time cap."
POLL_SECONDS = 0.2
PATIENCE_SECONDS = 120  # for other workers' holds, which a killed one never frees


class Limits(BaseModel):
    """How far the run's totals may go for now: its caps, less what is kept for the final test."""

    usd: float | None = None
    seconds: float | None = None


class Budget:
    def __init__(self, archive: Archive, run: Run, shared: bool) -> None:
        """`shared` says that other workers are spending for this run at the same time."""
        self._patience = PATIENCE_SECONDS if shared else 0
        self.limits = Limits()
        self._archive, self._run_id = archive, run.id
        self._began = monotonic() - run.seconds
        self._holds = 0
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    @property
    def seconds_left(self) -> float | None:
        limit = self.limits.seconds
        return None if limit is None else limit - (monotonic() - self._began)

    def check_time(self) -> None:
        if (left := self.seconds_left) is not None and left <= 0:
            raise BudgetSpent(OUT_OF_TIME)

    @asynccontextmanager
    async def hold(self, usd: float) -> AsyncIterator[float]:
        """Set aside the most that a call can cost. The caller frees it when it journals the call.

        What a killed worker held stays held, since those calls may have been billed.
        """
        if self.limits.usd is None or not usd:
            yield 0
            return
        await self._take(usd, self.limits.usd)
        try:
            yield usd
        finally:
            self._holds -= 1
            self._freed.set()

    async def _take(self, usd: float, limit: float) -> None:
        async with self._turn:
            give_up_at = monotonic() + self._patience
            while True:
                self._freed.clear()
                others = self._holds
                if await asyncio.to_thread(self._try_to_hold, usd, limit):
                    self._holds += 1
                    return
                # A call in flight will cost less than it holds.
                if others:
                    await self._freed.wait()
                elif (
                    monotonic() < give_up_at and await asyncio.to_thread(self._spent) + usd <= limit
                ):
                    await asyncio.sleep(POLL_SECONDS)
                else:
                    raise BudgetSpent(OUT_OF_DOLLARS)

    def _spent(self) -> float:
        with self._archive.session() as session:
            return journal.usd_spent(session, self._run_id)

    def _try_to_hold(self, usd: float, limit: float) -> bool:
        with self._archive.session(write=True) as session:
            return journal.hold_usd(session, self._run_id, usd, limit)
