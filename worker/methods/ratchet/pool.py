"""Reproduce: the train tasks that fail now, those that an edit broke included."""

from collections.abc import Iterable, Sequence

from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.ratchet.state import Sighting, State

MOST_DIAGNOSES = 4  # after which a task is left alone; its label may be wrong
LONGEST_SEARCH = 6  # batches of tasks run in search of one batch of failures
LEAST_FOR_A_ROUND = 8  # rollouts
SEARCH_SHARE = 0.7  # of the rollouts left; the rest is for verifying
OLD_SHARE = 0.75  # of a batch may be known failures; the rest brings new causes to light
RARE = 0.25  # where fewer tasks fail, many of the failures are bad luck


class Pool:
    def __init__(self, search: Search, state: State, keep_back: int) -> None:
        self._search, self._state, self._keep_back = search, state, keep_back
        self._seen = state.seen

    @property
    def rollouts_left(self) -> int:
        """What train may spend, so that whatever it finds can still be raced."""
        return self._search.rollouts_left - self._keep_back

    @property
    def affords_a_round(self) -> bool:
        return self.rollouts_left >= LEAST_FOR_A_ROUND

    async def reproduce(self, skill: Skill) -> list[Rollout]:
        """A batch of this version's failures, the likeliest tasks tried first."""
        if not self.affords_a_round:
            return []
        batch = self._search.settings.ratchet.batch
        affordable = min(int(SEARCH_SHARE * self.rollouts_left), LONGEST_SEARCH * batch)
        queue = self._likeliest_first(batch)[:affordable]
        failures: list[Rollout] = []
        tried = 0
        while tried < len(queue) and len(failures) < batch:
            size = min(max(batch - len(failures), batch // 2), self.rollouts_left)
            if not (block := queue[tried : tried + size]):
                break
            tried += len(block)
            failures += await self._failures(skill, block)
        self._search.note("Reproduce", f"{len(failures)} of {tried} train tasks failed.")
        return failures[:batch]

    def observe(self, rollouts: Iterable[Rollout]) -> None:
        for rollout in rollouts:
            earlier = self._seen.pop(rollout.task_id, None)
            self._seen[rollout.task_id] = Sighting(
                step=self._search.step.number,
                failed=not rollout.passed,
                diagnoses=earlier.diagnoses if earlier else 0,
            )

    def reopen(self, task_ids: Sequence[str]) -> bool:
        """Put these tasks at the head of the next batch. Says whether there were any."""
        for id in task_ids:
            self._seen[id].failed, self._seen[id].diagnoses = True, 0
        return bool(task_ids)

    async def _failures(self, skill: Skill, task_ids: Sequence[str]) -> list[Rollout]:
        search = self._search
        known = {id for id, sighting in self._seen.items() if sighting.failed}
        tasks = [search.train[id] for id in task_ids]
        rollouts = await search.roll_out([skill], tasks, why="reproducing failures")
        self.observe(rollouts)
        failures = [rollout for rollout in rollouts if not rollout.passed]
        new = [failure.task for failure in failures if failure.task_id not in known]
        rare = sum(sighting.failed for sighting in self._seen.values()) < RARE * len(self._seen)
        if rare and 0 < len(new) <= self.rollouts_left:
            self.observe(await search.roll_out([skill], new, -1, why="confirming failures"))
        return [failure for failure in failures if self._seen[failure.task_id].failed]

    def _likeliest_first(self, batch: int) -> Sequence[str]:
        seen = {id: s for id, s in self._seen.items() if s.diagnoses < MOST_DIAGNOSES}
        failing = sorted((id for id in seen if seen[id].failed), key=lambda id: seen[id].diagnoses)
        unseen = [id for id in self._search.train if id not in self._seen]
        changed_in = self._state.changed_in
        maybe_broken = [id for id, s in seen.items() if not s.failed and s.step <= changed_in]
        old = int(OLD_SHARE * batch)
        return [*failing[:old], *unseen, *maybe_broken, *failing[old:]]
