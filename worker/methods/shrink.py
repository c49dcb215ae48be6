"""`ratchet` with the objective `shrink`: cuts are tried together, and in halves if they lose."""

from collections.abc import Sequence

from pydantic import BaseModel

from skillratchet.records import EditRecord
from skillratchet.skills import Fate
from worker.engine.search import Search
from worker.methods.gate import Gate
from worker.methods.guards import Guards
from worker.methods.proposals import Patch, in_brief

MOST_CUTS = 8  # in a step
REMEMBERED_REJECTIONS = 16


class State(BaseModel):
    rejected: list[EditRecord] = []
    steps_without_gain: int = 0
    settled: bool = False


async def optimize(search: Search) -> str:
    state, guards = search.restore(State()), Guards(search)
    gate, patience = Gate(search, guards), search.settings.ratchet.patience
    while not state.settled and state.steps_without_gain < patience:
        before = search.best
        await _try(search, state, guards, gate, await _propose(search, state))
        state.steps_without_gain = state.steps_without_gain + 1 if search.best == before else 0
        search.step.summary = f"From {before.tokens:,} to {search.best.tokens:,} tokens."
        search.commit(state)
    return "Nothing is left to cut." if state.settled else f"{patience} steps in a row kept no cut."


async def _propose(search: Search, state: State) -> list[EditRecord]:
    patch = await search.optimizer.ask(
        "shrink/cuts", Patch, skill=search.best, rejected=state.rejected, most_edits=MOST_CUTS
    )
    state.settled = patch is not None and not patch.edits
    cuts = [proposed.record() for proposed in patch.edits[:MOST_CUTS]] if patch else []
    search.note("Propose", f"{len(cuts)} cuts.", [in_brief(cut) for cut in cuts])
    search.step.edits += cuts
    lost = {(cut.path, cut.target, cut.content) for cut in state.rejected}
    for cut in cuts:
        if (cut.path, cut.target, cut.content) in lost:
            cut.fate, cut.detail = "lost", "It lost in an earlier step."
    return [cut for cut in cuts if cut.fate != "lost"]


async def _try(
    search: Search, state: State, guards: Guards, gate: Gate, cuts: Sequence[EditRecord]
) -> None:
    parent = search.best
    candidate = guards.apply_all(parent, cuts, shown=[])
    cuts = [cut for cut in cuts if cut.fate == Fate.applied]
    if not cuts or await gate.contest(parent, candidate, cuts) == candidate:
        return
    if len(cuts) == 1:
        state.rejected = [*state.rejected, *cuts][-REMEMBERED_REJECTIONS:]
        return
    for half in (cuts[: len(cuts) // 2], cuts[len(cuts) // 2 :]):
        await _try(search, state, guards, gate, half)
