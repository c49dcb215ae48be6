"""Writing the journal. Entries that arrive together share one transaction."""

import asyncio
import time

from skillratchet.archive import Archive, ArchiveError, journal
from skillratchet.archive.journal import Entries
from skillratchet.archive.leases import Lease, LeaseLostError
from skillratchet.archive.tables import Run

RETRY_SECONDS = 0.2


class Recorder:
    def __init__(self, archive: Archive, lease: Lease, run: Run) -> None:
        self._archive, self._lease, self._run = archive, lease, run
        self._pending = Entries()
        self._next: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._give_up_at: float | None = None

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
        except (LeaseLostError, ArchiveError):  # this turn is over, but the money is spent
            if entries.calls:
                self._save_calls(Entries(calls=entries.calls, usd_freed=entries.usd_freed))
            raise

    def _save_calls(self, paid: Entries) -> None:
        """Wait for an archive that is away, until the run's next worker would pay again anyway."""
        now, patience = time.monotonic, self._archive.config.lease_seconds
        self._give_up_at = self._give_up_at or now() + patience
        while not self._saved(paid) and now() < self._give_up_at:
            time.sleep(RETRY_SECONDS)

    def _saved(self, paid: Entries) -> bool:
        try:
            with self._archive.session() as session:  # a commit can fail after it took effect
                landed = journal.has_call(session, paid.calls[0]["id"])
            if not landed:
                self._commit(paid)
        except ArchiveError:
            return False
        return True

    def _commit(self, entries: Entries) -> None:
        with self._archive.session(write=True) as session:
            journal.append(session, self._lease, self._run.id, entries, self._run.parent_id)
