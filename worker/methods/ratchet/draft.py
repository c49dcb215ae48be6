"""The version that a step builds up, from the edits that it has verified."""

from collections.abc import Sequence

from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.diagnose import Proposal
from worker.methods.ratchet.pool import Pool
from worker.methods.ratchet.state import Fix, State
from worker.methods.ratchet.verify import Test, verify

AMPLE = 20  # batches of rollouts left, which afford a search for what a lone edit fixes


class Draft:
    def __init__(self, search: Search, state: State, pool: Pool, guards: Guards) -> None:
        self._search, self._state, self._pool, self._guards = search, state, pool, guards
        self.skill = search.best
        self.fixes: list[Fix] = []
        self.has_undone = False  # in the last round, an earlier fix, which needs another cure

    async def consider(self, proposals: Sequence[Proposal]) -> bool:
        """Take in those that are verified. Says whether there were any."""
        search, before = self._search, len(self.fixes)
        self.has_undone = False
        search.step.edits += [edit for proposal in proposals for edit in proposal.edits]
        tests = self._tests(proposals)
        lone = [test for test in tests if test.is_lone]
        await self._verify([test for test in tests if test not in lone])
        # Most lone edits are guesses, and testing one takes the whole batch.
        ample = self._pool.rollouts_left >= AMPLE * search.settings.ratchet.batch
        worth_it = ample or lone == tests
        for test in lone:
            if worth_it and len(self.fixes) == before:
                await self._verify([test])
            else:
                test.set_aside()
        return len(self.fixes) > before

    async def _verify(self, tests: Sequence[Test]) -> None:
        """An edit that fixed another's tasks is tested again on top of it: two cures count once."""
        while tests:
            parent, cured, again = self.skill, set[str](), []
            for test in tests:
                self._search.store(test.edited, parent)
            await verify(self._state, self._pool, parent, tests)
            for test in tests:
                if not (fix := test.conclude()):
                    continue
                if cured.intersection(fix.fixed):
                    again.append(test.proposal)
                elif self._take(test, fix):
                    cured.update(fix.fixed, fix.cited)
            tests = self._tests(again)

    def _take(self, test: Test, fix: Fix) -> bool:
        if not (edited := self._apply(test.proposal)):
            return False
        fix.mark("verified", test.edited.hash)
        self.skill = self._search.store(edited, self.skill)
        for id in dict.fromkeys([*fix.fixed, *fix.cited]):
            if id in fix.fixed or not test.passes.get(id):
                self._pool.fix(id, edited, test.passes.get(id, []))
        if fix.broad:
            self._pool.doubt_failures(edited)
        undone = fix.undoes([*self._state.kept, *self.fixes])
        self.has_undone |= self._pool.reopen([id for id in undone if id not in fix.fixed])
        self.fixes.append(fix)
        return True

    def _tests(self, proposals: Sequence[Proposal]) -> list[Test]:
        return [
            Test(self._search, self._state, self._pool, proposal, edited)
            for proposal in proposals
            if (edited := self._apply(proposal))
        ]

    def _apply(self, proposal: Proposal) -> Skill | None:
        skill = self.skill
        for edit in proposal.edits:
            if (edited := self._guards.apply(skill, edit, proposal.shown)) is None:
                return None
            skill, edit.fate = edited, "untested"
        return skill
