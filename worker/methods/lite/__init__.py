"""SkillOpt-Lite: each round, one agent reads samples as files and patches the skill."""

from collections.abc import Sequence

from pydantic import BaseModel

from skillratchet.datasets import Task
from skillratchet.gates.decision import Decision
from skillratchet.gates.pairs import Pairs
from skillratchet.records import EditRecord
from skillratchet.skills import Fate, Skill
from worker.engine.search import Search
from worker.methods.gate import UNBEATABLE, Gate
from worker.methods.guards import Guards
from worker.methods.lite.patch import propose
from worker.methods.lite.samples import sample_batch

REMEMBERED_REJECTIONS = 12


class State(BaseModel):
    current: str  # ahead of the best by the candidates that were flat
    outcomes: list[str] = []  # one a round
    rejected: list[EditRecord] = []


async def optimize(search: Search) -> str:
    options, guards = search.settings.lite, Guards(search)
    state, gate = search.restore(State(current=search.seed.hash)), Gate(search, guards)
    while len(state.outcomes) < options.rounds:
        for outcome in ("reject", "flat"):
            if state.outcomes[-options.patience :] == [outcome] * options.patience:
                return f"{options.patience} rounds in a row ended in {outcome}."
        if await gate.unbeatable():
            return UNBEATABLE
        await _round(search, state, guards, gate)
        search.commit(state)
    return f"Finished round {options.rounds}."


async def _round(search: Search, state: State, guards: Guards, gate: Gate) -> None:
    current, step = search.version(state.current), search.step
    desk = await sample_batch(search, current)
    candidate, checks = await propose(search, guards, desk, state.rejected)
    if candidate != current and await _spares(search, current, candidate, checks):
        state.current = (await gate.contest(current, candidate, step.edits)).hash
    outcome = step.decisions[-1].outcome if step.decisions else None
    state.outcomes.append(outcome or "flat")  # a round without a patch moves nothing either
    state.rejected += [edit for edit in step.edits if edit.fate == "lost"]
    del state.rejected[:-REMEMBERED_REJECTIONS]
    step.summary = f"Round {len(state.outcomes)}: {(outcome or 'no patch').replace('_', ' ')}."


async def _spares(search: Search, parent: Skill, candidate: Skill, checks: Sequence[Task]) -> bool:
    """Run the passed samples that the patch was checked against. One miss may be luck."""
    search.store(candidate, parent)
    broken = checks
    for repeat in (0, 1):
        rollouts = await search.roll_out([candidate], broken, repeat, "checking passed samples")
        broken = [rollout.task for rollout in rollouts if not rollout.passed]
    reason = f"It breaks {len(broken)} of the {len(checks)} passed samples that it names."
    search.note("Check", reason, [task.id for task in broken])
    if broken:
        decision = Decision(gate="passed samples", outcome="reject", reason=reason, split="train")
        search.record(decision, parent, candidate, "A patch", Pairs())
        for edit in (edit for edit in search.step.edits if edit.fate == Fate.applied):
            edit.fate, edit.candidate = "lost", candidate.hash
    return not broken
