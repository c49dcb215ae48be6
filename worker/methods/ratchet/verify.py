"""Verify: run edits on the failures that they cite, until the odds of a fix are clear."""

from collections.abc import Sequence

from skillratchet.gates.reproduction import (
    CITED,
    UNCITED,
    Evidence,
    has_enough_wins,
    odds_of_a_fix,
)
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.ratchet.diagnose import Proposal
from worker.methods.ratchet.pool import Pool, has_few_tasks
from worker.methods.ratchet.state import Fix, State

MOST_CITED, AT_A_TIME, MOST_TRIES = 6, 2, 8
PRIOR_ODDS, PER_CITATION = 0.5, 1.6
# Of useless edits, this share is taken to fix just the task that it was written for. Such edits
# do little harm each, but a long run gathers many, so it is warier of them.
NARROW, NARROW_PER_ODDS = 0.15, 0.008
GIVE_UP = 0.6  # odds
# A larger budget tests more edits, and can find a missed fix again. So it asks for longer odds.
ROLLOUTS_PER_ODDS, LEAST_ODDS, MOST_ODDS = 150, 2.5, 20
UNFIXED, FIXED = 0.4, 4  # a task's own odds, beyond which another try of it adds little


class Test:
    """One edit's evidence, and which tasks would add the most to it."""

    def __init__(
        self, search: Search, state: State, pool: Pool, proposal: Proposal, edited: Skill
    ) -> None:
        self.proposal, self.edited = proposal, edited
        self.tasks: dict[str, Evidence] = {}
        self.passes: dict[str, list[bool]] = {}
        self.verified: bool | None = None
        self._pool, self._pass_rate, self._metric = pool, pool.pass_rate, search.settings.metric
        self._failures = {each.task_id: each for each in (*proposal.cited, *proposal.uncited)}
        cited = self._still_failing(proposal.cited)
        self._form = state.form
        affordable = (search.settings.max_rollouts or 0) / ROLLOUTS_PER_ODDS
        self._needed = min(max(affordable, LEAST_ODDS), MOST_ODDS)
        trusted = proposal.general or has_few_tasks(search)
        self._narrow = 0 if trusted else NARROW + NARROW_PER_ODDS * self._needed
        self._enlist(cited[:MOST_CITED], CITED)
        self._may_widen = len(cited) < 2

    @property
    def is_lone(self) -> bool:
        """It names one failure, where a real cause would have several."""
        return self._narrow > 0 and len(self.tasks) < 2

    @property
    def fixed(self) -> list[str]:
        return [
            id
            for id, task in self.tasks.items()
            if task.net_wins and task.ratio(self._pass_rate) > 1
        ]

    def next_tasks(self) -> list[str]:
        ratios = {id: task.ratio(self._pass_rate) for id, task in self.tasks.items()}
        ranked = sorted(ratios, key=lambda id: (bool(self.tasks[id].with_edit), -ratios[id]))
        best = max(ratios, key=ratios.__getitem__, default=None)
        settled = best if self._narrow and best and ratios[best] >= FIXED else None
        if chosen := [id for id in ranked if ratios[id] > UNFIXED and id != settled]:
            return chosen[:AT_A_TIME]
        if self._may_widen and (settled or not self.proposal.cited):
            self._may_widen = False
            return self._enlist(self._still_failing(self.proposal.uncited), UNCITED)
        return []

    def add(self, rollout: Rollout, parent: Skill) -> bool:
        """Says whether a win needs a control: the failure was picked for failing, or is old."""
        task, failure = self.tasks[rollout.task_id], self._failures[rollout.task_id]
        task.with_edit.append(won := rollout.beats(failure, self._metric))
        self.passes[rollout.task_id].append(rollout.passed)
        if won and not rollout.passed:  # by chance, half of all partial scores beat another
            task.without, self._pass_rate = [], max(self._pass_rate, 0.5)
        stale = failure.version != parent.hash
        return won and (stale or len(task.with_edit) > 1 or not rollout.passed)

    def add_control(self, rollout: Rollout, parent: Skill) -> None:
        id, failure = rollout.task_id, self._failures[rollout.task_id]
        controls = self.tasks[id].controls
        if rollout.passed and failure.version != parent.hash and not controls:
            del self.tasks[id]  # an earlier edit may have fixed it
        else:
            controls.append(rollout.beats(failure, self._metric))

    def judge(self) -> None:
        tasks = list(self.tasks.values())
        cited = sum(task.chance == CITED for task in tasks)
        prior = PRIOR_ODDS * PER_CITATION ** max(cited - 1, 0)
        odds = prior * odds_of_a_fix(tasks, self._pass_rate, self._narrow)
        if odds * self._form >= self._needed and has_enough_wins(tasks) and self.fixed:
            self.verified = True
        elif odds < GIVE_UP and all(task.chance == CITED for task in tasks):
            self.verified = False

    def conclude(self) -> Fix | None:
        """Gives the edits their fate."""
        proposal = self.proposal
        cited = list(dict.fromkeys(each.task_id for each in (*proposal.cited, *proposal.modelled)))
        fix = Fix(
            edits=proposal.edits, fixed=self.fixed, cited=cited, broad=bool(proposal.modelled)
        )
        tries = [won for task in self.tasks.values() for won in task.with_edit]
        spent = not tries and self.tasks and self.verified is None
        fix.mark(
            "verified" if self.verified else "untested" if spent else "no_fix", self.edited.hash
        )
        for edit in fix.edits:
            edit.detail = "None of its rollouts was finished." if spent else self._account(tries)
        for id, task in self.tasks.items():
            # Where the edit did not matter, its results belong to the task's record.
            if task.ratio(self._pass_rate) < FIXED:
                self._pool.add(id, self.passes[id])
        return fix if self.verified else None

    def set_aside(self) -> None:
        for edit in self.proposal.edits:
            edit.fate, edit.detail = "untested", "It cites too few failures to be worth a test."

    def _account(self, tries: Sequence[bool]) -> str:
        if not tries:
            return "None of the failures that it cites could be repeated."
        tried = sum(bool(task.with_edit) for task in self.tasks.values())
        return f"It beat the failure in {sum(tries)} of {len(tries)} tries, on {tried} train tasks."

    def _still_failing(self, failures: Sequence[Rollout]) -> list[str]:
        return [each.task_id for each in failures if self._pool.seen[each.task_id].failing]

    def _enlist(self, ids: list[str], chance: float) -> list[str]:
        for id in ids:
            self.tasks[id], self.passes[id] = Evidence(list(self._pool.seen[id].passes), chance), []
        return ids


async def verify(state: State, pool: Pool, parent: Skill, tests: Sequence[Test]) -> None:
    """All edits take each try in one block, so a round waits no longer for four than for one."""
    for _ in range(MOST_TRIES):
        wanted = [(test, id) for test in tests if test.verified is None for id in test.next_tasks()]
        if not (wanted := wanted[: max(pool.rollouts_left, 0) // 2]):
            break
        rollouts = await pool.run([(test.edited, id) for test, id in wanted], "verifying edits")
        doubted = [
            id
            for (test, id), rollout in zip(wanted, rollouts, strict=True)
            if rollout and test.add(rollout, parent)
        ]
        for control in await pool.observe(parent, list(dict.fromkeys(doubted)), "control"):
            for test in tests:
                if control and test.verified is None and control.task_id in test.tasks:
                    test.add_control(control, parent)
        for test in dict.fromkeys(t for (t, _), done in zip(wanted, rollouts, strict=True) if done):
            test.judge()
    for test in tests:
        if any(test.passes.values()):
            state.count_test(bool(test.verified))
