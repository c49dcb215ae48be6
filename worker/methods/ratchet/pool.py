"""Reproduce: the train tasks that fail now, those that an edit broke included."""

from collections.abc import Iterable, Sequence
from math import ceil

from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.ratchet.state import Sighting, State

FEW_TASKS = 100  # in train. With more, a real cause shows in more than one of them
MOST_DIAGNOSES = 5  # then its label may be wrong. Among many tasks, one more for each kept fix
REMEMBERED_PASSES = 8
MOST_RECHECKED = 200  # after a change; enough to show any harm that matters
LEAST_FOR_A_ROUND = 6  # rollouts
LONGEST_SEARCH = 3  # batches of tasks run in search of one batch of failures
SEARCH_SHARE = 0.4  # of the rollouts left; the rest is for verifying
FRESH_SHARE = 0.15  # of a batch is new to the optimizer, which brings new causes to light
AHEAD_SHARE, FIRST_ROUNDS = 0.6, 4  # of a batch; the first fixes are large, and outdate rollouts


def has_few_tasks(search: Search) -> bool:
    return len(search.train) < FEW_TASKS


class Pool:
    def __init__(self, search: Search, state: State, keep_back: int) -> None:
        self._search, self._state, self._keep_back = search, state, keep_back
        self._batch, self.seen = search.settings.ratchet.batch, state.seen

    @property
    def rollouts_left(self) -> int:
        """What train may spend, so that whatever it finds can still be raced."""
        return self._search.rollouts_left - self._keep_back

    @property
    def affords_a_round(self) -> bool:
        return self.rollouts_left >= LEAST_FOR_A_ROUND

    @property
    def pass_rate(self) -> float:
        """Kept off the extremes, where one rollout would seem to settle a task."""
        failing = sum(sighting.failing for sighting in self.seen.values())
        return min(max(1 - failing / len(self.seen), 0.3), 0.9) if self.seen else 0.3

    def unchecked(self, skill: Skill) -> list[str]:
        """Unseen tasks, then those that passed before the last change and may be broken."""
        passed = [id for id, s in self.seen.items() if not s.failing and s.version != skill.hash]
        checked = sum(sighting.version == skill.hash for sighting in self.seen.values())
        unseen = [id for id in self._search.train if id not in self.seen]
        return unseen + passed[: max(MOST_RECHECKED - checked, 0)]

    async def reproduce(self, skill: Skill) -> list[Rollout]:
        """A batch of failures, the least diagnosed first. Known ones are not run again."""
        await self._find_failures(skill)
        while not self._failing() and self.unchecked(skill) and self.affords_a_round:
            await self._find_failures(skill)
        failing = self._failing()
        self._search.random.shuffle(failing)  # a rare cause shows when two of its tasks meet
        failing = sorted(failing, key=lambda id: self.seen[id].diagnoses)[: self._batch]
        wanted = []
        for id in failing:
            sighting = self.seen[id]
            sighting.diagnoses += 1
            assert sighting.failure
            wanted.append((sighting.failure[0], id, sighting.failure[1]))
        self._state.rounds += 1
        return [each for each in await self._search.roll_out_each(wanted, "failures") if each]

    async def look_ahead(self, skill: Skill) -> None:
        """Work for the target while the optimizer thinks."""
        size = ceil(AHEAD_SHARE * self._batch)
        fresh = sum(self.seen[id].diagnoses == 0 for id in self._failing())
        if self._state.rounds > FIRST_ROUNDS and fresh < size < self.rollouts_left / 5:
            await self._check(skill, self.unchecked(skill)[:size])

    async def run(self, wanted: Sequence[tuple[Skill, str]], why: str) -> list[Rollout | None]:
        """A new sample of each, which is not entered in the task's record."""
        numbered = []
        for skill, id in wanted:
            sighting = self.seen.setdefault(id, Sighting())
            numbered.append((skill.hash, id, sighting.rollouts))
            sighting.rollouts += 1
        return await self._search.roll_out_each(numbered, why)

    async def observe(self, skill: Skill, ids: Sequence[str], why: str) -> list[Rollout | None]:
        rollouts = await self.run([(skill, id) for id in ids], why)
        for id, rollout in zip(ids, rollouts, strict=True):
            sighting = self.seen[id] = self.seen.pop(id)
            sighting.version = skill.hash
            if rollout:
                self.add(id, [rollout.passed])
                sighting.failing = not rollout.passed
                if sighting.failing:
                    sighting.failure = (skill.hash, sighting.rollouts - 1)
        return rollouts

    def add(self, id: str, passes: Iterable[bool]) -> None:
        self.seen[id].passes = [*self.seen[id].passes, *passes][-REMEMBERED_PASSES:]

    def fix(self, id: str, skill: Skill, passes: Sequence[bool]) -> None:
        """Start the task's record anew. One that has not been seen to pass is checked next."""
        sighting = self.seen[id]
        sighting.passes, sighting.failing = list(passes), False
        sighting.version = skill.hash if any(passes) else ""
        if not any(passes):
            others = {other: self.seen.pop(other) for other in list(self.seen) if other != id}
            self.seen.update(others)

    def doubt_failures(self, skill: Skill) -> None:
        """After a broad edit most known failures are gone, so each must show itself again."""
        for id in [id for id, sighting in self.seen.items() if sighting.failing]:
            self.fix(id, skill, [])

    def reopen(self, task_ids: Sequence[str]) -> bool:
        """Put these tasks at the head of the next batch. Says whether there were any."""
        for sighting in map(self.seen.__getitem__, task_ids):
            sighting.passes, sighting.failing, sighting.diagnoses = [False], True, -1
        return bool(task_ids)

    def _failing(self) -> list[str]:
        most = MOST_DIAGNOSES + (0 if has_few_tasks(self._search) else len(self._state.kept))
        return [id for id, each in self.seen.items() if each.failing and each.diagnoses < most]

    async def _find_failures(self, skill: Skill) -> None:
        known = self._failing()
        fresh = sum(self.seen[id].diagnoses <= 0 for id in known)
        wanted = max(ceil(FRESH_SHARE * self._batch) - fresh, self._batch - len(known))
        if known and self.rollouts_left <= 1.5 * self._batch:
            return
        most = min(LONGEST_SEARCH * self._batch, int(SEARCH_SHARE * self.rollouts_left))
        queue, tried, found = self.unchecked(skill)[:most], 0, 0
        while tried < len(queue) and found < 0.7 * wanted:  # the last few are not worth a wait
            block = queue[tried : tried + ceil((wanted - found) / (1 - self.pass_rate))]
            tried += len(block)
            found += await self._check(skill, block)
        if tried:
            self._search.note("Reproduce", f"{found} of {tried} train tasks failed.")

    async def _check(self, skill: Skill, ids: Sequence[str]) -> int:
        """How many fail. A task that has passed before must fail twice."""
        await self.observe(skill, ids, "reproducing failures")
        doubtful = [id for id in ids if self.seen[id].failing and any(self.seen[id].passes)]
        await self.observe(skill, doubtful[: max(self.rollouts_left, 0)], "confirming failures")
        return sum(self.seen[id].failing for id in ids)
