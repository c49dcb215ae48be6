"""Reproduce: the train tasks that fail now, those that an edit broke included."""

from collections.abc import Iterable, Sequence

from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.ratchet.state import Sighting, State

MOST_DIAGNOSES = 3  # after which a task is left alone; its label may be wrong
LONGEST_SEARCH = 8  # batches of tasks run in search of one batch of failures


class Pool:
    LEAST_FOR_A_ROUND = 8

    def __init__(self, search: Search, state: State, keep_back: int) -> None:
        self._search, self._seen, self._keep_back = search, state.seen, keep_back
        self.failed_lately = False

    @property
    def rollouts_left(self) -> int:
        """What train may spend, so that whatever it finds can still be raced."""
        return self._search.rollouts_left - self._keep_back

    async def reproduce(self, skill: Skill) -> list[Rollout]:
        """A batch of this version's failures, the likeliest tasks tried first."""
        search, batch = self._search, self._search.settings.ratchet.batch
        affordable = min(self.rollouts_left // 2, LONGEST_SEARCH * batch)  # half is for verifying
        queue = self._likeliest_first(skill, batch)[: max(affordable, 0)]
        failures: list[Rollout] = []
        tried = 0
        while tried < len(queue) and len(failures) < batch:
            block = queue[tried : tried + max(batch - len(failures), batch // 2)]
            tried += len(block)
            tasks = [search.train[id] for id in block]
            rollouts = await search.roll_out([skill], tasks, why="reproducing failures")
            self.observe(rollouts)
            failures += [rollout for rollout in rollouts if not rollout.passed]
        if tried:
            search.note("Reproduce", f"{len(failures)} of {tried} train tasks failed.")
        self.failed_lately = bool(failures)
        return failures[:batch]

    def observe(self, rollouts: Iterable[Rollout]) -> None:
        for rollout in rollouts:
            earlier = self._seen.pop(rollout.task_id, None)
            self._seen[rollout.task_id] = Sighting(
                version=rollout.version,
                failed=not rollout.passed,
                diagnoses=earlier.diagnoses if earlier else 0,
            )

    def _likeliest_first(self, skill: Skill, batch: int) -> Sequence[str]:
        seen = {id: s for id, s in self._seen.items() if s.diagnoses < MOST_DIAGNOSES}
        failing = sorted((id for id in seen if seen[id].failed), key=lambda id: seen[id].diagnoses)
        unseen = [id for id in self._search.train if id not in self._seen]
        maybe_broken = [id for id, s in seen.items() if not s.failed and s.version != skill.hash]
        # Old failures get half of the batch: the rest brings new causes to light.
        return [*failing[: batch // 2], *unseen, *maybe_broken, *failing[batch // 2 :]]
