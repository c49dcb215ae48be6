"""HarnessOpt: the skill is frozen, and the run's versions are a custom harness's folder."""

from collections.abc import Sequence

from skillratchet.records import Brief
from worker.engine.search import Search
from worker.methods.gate import UNBEATABLE, Gate
from worker.methods.guards import Guards
from worker.methods.harnessopt.diagnose import Blamed, attribute, write_brief
from worker.methods.harnessopt.patch import propose
from worker.methods.harnessopt.smoke import smoke_run
from worker.methods.harnessopt.state import State

REMEMBERED_ROLLBACKS = 5


async def optimize(search: Search) -> str:
    options, guards = search.settings.harnessopt, Guards(search)
    state, gate = search.restore(State()), Gate(search, guards)
    while not state.approved:
        if state.ended:
            return state.ended
        if state.waiting:
            state.briefs[-1] = search.answer_to(state.briefs[-1])
        elif len(state.briefs) == options.max_briefs:
            return "Every brief was declined."
        elif await gate.unbeatable():
            return UNBEATABLE
        else:
            await _brief(search, state)
            search.commit(state)
    while len(state.outcomes) <= options.rounds:  # round 0 comes on top
        if state.rounds_without_a_keep >= options.patience:
            return f"{options.patience} rounds in a row kept nothing."
        if await gate.unbeatable():
            return UNBEATABLE
        await _round(search, state, guards, gate)
        search.commit(state)
    return f"Finished round {options.rounds}."


async def _brief(search: Search, state: State) -> None:
    failures = await attribute(search, state, list(search.train.values()))
    decisions = await write_brief(search, failures, state.briefs) if failures else []
    if decisions:
        state.briefs.append(Brief(number=len(state.briefs) + 1, decisions=decisions))
        search.step.summary = f"Round 0: wrote brief {len(state.briefs)}."
    else:
        state.ended = search.step.summary = (
            "The optimizer wrote no usable brief."
            if failures
            else "No train failure was put down to the harness."
        )


async def _round(search: Search, state: State, guards: Guards, gate: Gate) -> None:
    tasks, number = list(search.train.values()), len(state.outcomes)
    if number:
        tasks = search.random.sample(tasks, min(search.settings.harnessopt.batch, len(tasks)))
    failures = await attribute(search, state, tasks)
    outcome = await _try_patch(search, state, failures, guards, gate) if failures else "no patch"
    state.outcomes.append(outcome)
    search.step.summary = f"Round {number}: {outcome}."


async def _try_patch(
    search: Search, state: State, failures: Sequence[Blamed], guards: Guards, gate: Gate
) -> str:
    """Only a candidate that passes the whole gate becomes the harness. Flat is rolled back too."""
    parent, step = search.best, search.step
    if not (patch := await propose(search, guards, state, failures)):
        return "no patch"
    if await smoke_run(search, parent, patch.candidate, failures):
        await gate.decide(parent, parent, patch.candidate, step.edits)
    if (decision := step.decisions[-1]).accepted:
        search.best = patch.candidate
        return "kept"
    state.rolled_back.append(f"{patch.flag}: {patch.summary} {decision.reason}")
    del state.rolled_back[:-REMEMBERED_ROLLBACKS]
    return "rolled back"
