"""Dollars and minutes. Money is set aside before a call, in the archive, so all workers agree."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic

from pydantic import BaseModel

from skillratchet.archive import Archive, journal, trials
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


@dataclass
class Hold:
    usd: float = 0


class Budget:
    def __init__(self, archive: Archive, run: Run, shared: bool) -> None:
        """`shared` says that other workers are spending for this run at the same time."""
        self._patience = PATIENCE_SECONDS if shared else 0
        self.limits = Limits()
        self._archive, self._run_id = archive, run.id
        self._began = monotonic() - run.seconds
        self._holds: list[float] = []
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
    async def hold(self, usd: float) -> AsyncIterator[Hold]:
        """Set aside the most that a call can cost. The caller frees it when it journals the call.

        What a killed worker held stays held, since those calls may have been billed.
        """
        held = Hold()
        await self._fill(held, usd)
        try:
            yield held
        finally:
            self._let_go(held)

    async def forfeit(self, held: Hold) -> None:
        """An attempt that timed out keeps what it held, and the next needs as much again."""
        await self._fill(held, self._let_go(held))

    async def _fill(self, held: Hold, usd: float) -> None:
        if self.limits.usd is not None and usd:
            await self._take(usd, self.limits.usd)
            held.usd = usd

    def _let_go(self, held: Hold) -> float:
        usd, held.usd = held.usd, 0
        if usd:
            self._holds.remove(usd)
            self._freed.set()
        return usd

    async def _take(self, usd: float, limit: float) -> None:
        async with self._turn:
            give_up_at = monotonic() + self._patience
            while True:
                self._freed.clear()
                # As much again stays free, or one crash could forfeit all that is left.
                others = sum(self._holds)
                if await asyncio.to_thread(self._try_to_hold, usd, limit - others):
                    self._holds.append(usd)
                    return
                # A call in flight will cost less than it holds.
                if others:
                    await self._freed.wait()
                elif monotonic() < give_up_at and await asyncio.to_thread(
                    self._may_fit, usd, limit
                ):
                    await asyncio.sleep(POLL_SECONDS)
                else:
                    raise BudgetSpent(OUT_OF_DOLLARS)

    def _may_fit(self, usd: float, limit: float) -> bool:
        """Once one trial has waited in vain, the rest do not each wait again."""
        with self._archive.session() as session:
            fits = journal.usd_spent(session, self._run_id) + usd <= limit
            return fits and not trials.any_ended_in(session, self._run_id, "budget")

    def _try_to_hold(self, usd: float, limit: float) -> bool:
        with self._archive.session(write=True) as session:
            return journal.hold_usd(session, self._run_id, usd, limit)
