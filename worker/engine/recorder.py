"""Writing the journal. Entries that arrive together share one transaction."""

import asyncio

from skillratchet.archive import Archive, journal
from skillratchet.archive.journal import Entries
from skillratchet.archive.leases import Lease, LeaseLostError
from skillratchet.archive.tables import Run


class Recorder:
    def __init__(self, archive: Archive, lease: Lease, run: Run) -> None:
        self._archive, self._lease, self._run = archive, lease, run
        self._pending = Entries()
        self._next: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()

    async def write(self, entries: Entries) -> None:
        """Returns once the entries are in the archive."""
        self._pending.calls += entries.calls
        self._pending.rollouts += entries.rollouts
        self._pending.samples += entries.samples
        self._pending.errors += entries.errors
        self._pending.usd_freed += entries.usd_freed
        self._next = self._next or asyncio.create_task(self._flush())
        await asyncio.shield(self._next)

    async def _flush(self) -> None:
        async with self._writing:
            entries, self._pending, self._next = self._pending, Entries(), None
            await asyncio.to_thread(self._append, entries)

    def _append(self, entries: Entries) -> None:
        try:
            self._commit(entries)
        except LeaseLostError:  # the results no longer count, but the money is spent
            self._commit(Entries(calls=entries.calls, usd_freed=entries.usd_freed))
            raise

    def _commit(self, entries: Entries) -> None:
        with self._archive.session(write=True) as session:
            journal.append(session, self._lease, self._run.id, entries, self._run.parent_id)
