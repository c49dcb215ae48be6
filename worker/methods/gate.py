"""The stage that methods share for judging a candidate, with whichever gate the run chose."""

from collections.abc import Sequence

from skillratchet.gates.dead_band import dead_band
from skillratchet.gates.decision import Decision
from skillratchet.gates.five_way import Readings, five_way
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import race
from skillratchet.gates.shorter import shorter
from skillratchet.gates.strict import strict
from skillratchet.records import EditRecord
from skillratchet.settings.methods import OWN_GATES
from skillratchet.skills import Fate, Skill
from worker.engine.results import Measure
from worker.engine.search import Search, Searched
from worker.methods.guards import Guards
from worker.methods.ratchet.race import race_block
from worker.methods.reviewer import second_opinion

UNBEATABLE = "Every val task passes, so the gate could accept nothing more."
FATES = {"accept_new_best": "kept", "accept": "kept", "flat": "flat", "reject": "lost"}

Ruling = tuple[Decision, Skill, Pairs]  # with the version that it compared with, and the scores


class Gate:
    def __init__(self, search: Search, guards: Guards, split: Searched = "val") -> None:
        """The five-way gate and that of `shrink` decide on `split`, and the others on val."""
        self._search, self._guards, self._split = search, guards, split
        self._settings = settings = search.settings
        shrinks = settings.objective == "shrink"
        self.name = "shorter" if shrinks else settings.gate or OWN_GATES[settings.method]
        repeated = self.name == "five_way" or settings.method == "evolver"
        self._repeats = range(settings.evolver.repeats if repeated else 1)

    async def contest(self, current: Skill, candidate: Skill, edits: Sequence[EditRecord]) -> Skill:
        """Decide, move the best version if it is beaten, and return the version to go on from."""
        search = self._search
        decision = await self.decide(current, search.best, candidate, edits)
        if decision.outcome == ("accept_new_best" if self.name == "strict" else "accept"):
            search.best = candidate
        return current if decision.outcome == "reject" else candidate

    async def decide(
        self, current: Skill, best: Skill, candidate: Skill, edits: Sequence[EditRecord]
    ) -> Decision:
        """Put the decision into the step, and give the edits that were applied their fate."""
        search = self._search
        search.store(candidate, current)
        decision, rival, pairs = await self._rule(current, best, candidate)
        if self.name != "five_way":  # which weighs the regression split itself
            decision = await self._guards.veto(decision, best, candidate)
        applied = [edit for edit in edits if edit.fate == Fate.applied]
        decision = await second_opinion(search, decision, current, candidate, applied)
        for edit in applied:
            edit.fate, edit.candidate = FATES[decision.outcome], candidate.hash
        summary = "1 edit" if len(applied) == 1 else f"{len(applied)} edits"
        decision.parent = rival.hash
        search.record(decision, current, candidate, summary, pairs)
        return search.step.decisions[-1]

    async def unbeatable(self) -> bool:
        """Its first call is the baseline. Later ones read what the gate has measured already."""
        if self.name in ("shorter", "race"):
            return False
        measures = await self._search.measure([self._search.best])
        return bool(measures) and all(each.hard == each.soft == 1 for each in measures)

    async def measure(self, before: Skill, after: Skill, split: Searched) -> list[Measure]:
        """A whole split, with the repeats that `evolver` and its gate ask for."""
        return await self._search.measure([before, after], split, None, self._repeats)

    async def _rule(self, current: Skill, best: Skill, candidate: Skill) -> Ruling:
        match self.name:
            case "strict":
                return await self._strict(current, best, candidate)
            case "dead_band":
                return await self._dead_band(best, candidate)
            case "five_way":
                return await self._five_way(best, candidate)
            case "race":
                return await self._race(best, candidate)
            case _:
                return await self._shorter(current, candidate)

    async def _strict(self, current: Skill, best: Skill, candidate: Skill) -> Ruling:
        search, options = self._search, self._settings.skillopt
        metric = options.gate_metric or self._settings.metric
        weight = {"hard": 0, "soft": 1, "mixed": options.gate_mixed_weight}[metric]
        measures = await search.measure([current, best, candidate], repeats=self._repeats)
        over_current, over_best = (
            search.pairs(measures, rival, candidate, "hard").mixed(
                search.pairs(measures, rival, candidate, "soft"), weight
            )
            for rival in (current, best)
        )
        return strict(over_current, over_best, metric), current, over_current

    async def _dead_band(self, best: Skill, candidate: Skill) -> Ruling:
        search, settings = self._search, self._settings
        options = settings.harnessopt if settings.method == "harnessopt" else settings.lite
        measures = await self.measure(best, candidate, "val")
        pairs, soft = (search.pairs(measures, best, candidate, of) for of in (None, "soft"))
        return dead_band(pairs, soft, options.dead_band, options.soft_gain), best, pairs

    async def _five_way(self, best: Skill, candidate: Skill) -> Ruling:
        search = self._search
        measures = await self.measure(best, candidate, self._split)
        regression = await self.measure(best, candidate, "regression")
        old = await search.trigger_f1(best, self._split, self._repeats)
        new = await search.trigger_f1(candidate, self._split, self._repeats)
        readings = Readings(
            quality=search.pairs(measures, best, candidate),
            tokens=search.pairs(measures, best, candidate, "tokens"),
            seconds=search.pairs(measures, best, candidate, "seconds"),
            regression=search.pairs(regression, best, candidate, "hard"),
            trigger_f1=None if old is None or new is None else (old, new),
        )
        return five_way(readings, self._settings.evolver, self._split), best, readings.quality

    async def _race(self, best: Skill, candidate: Skill) -> Ruling:
        """Nothing was verified on train, so val alone must show the gain."""
        search, looked = self._search, 0
        while True:
            looked += race_block(search)
            measures = await search.measure([best, candidate], "val", looked, self._repeats)
            pairs = search.pairs(measures, best, candidate)
            if decision := race(pairs, 0.0, looked >= search.size("val")):
                return decision, best, pairs

    async def _shorter(self, current: Skill, candidate: Skill) -> Ruling:
        seed, tokens = self._search.seed, (current.tokens, candidate.tokens)
        measures = await self.measure(seed, candidate, self._split)
        pairs = self._search.pairs(measures, seed, candidate)
        return shorter(pairs, tokens, self._settings.shrink_margin, self._split), seed, pairs
