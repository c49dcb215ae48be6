"""At the end, drop added text that later edits have made needless. The author's own text stays."""

from collections.abc import Sequence

from skillratchet.gates.race import no_loss
from skillratchet.records import EditRecord
from skillratchet.skills import Fate, Skill, apply_edit
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.race import race_block, race_cost
from worker.methods.ratchet.state import State

LEAST_PASSES = 6  # without the edit; fewer could be luck


async def prune(search: Search, state: State, guards: Guards) -> None:
    parent = shorter = search.best
    removals = []
    orphans: list[str] = []  # tasks whose own fix is out, and which may now rest on this one
    # The last edit has just shown its worth on top of all the others.
    for fix in state.kept[:-1]:
        edit, *companions = fix.edits
        if companions or fix.broad or edit.op not in ("append", "insert_after"):
            continue
        if search.rollouts_left < race_cost(search) + max(
            len(tasks := fix.fixed + orphans), LEAST_PASSES
        ):
            break
        removal = EditRecord(op="delete", path=edit.path, target=edit.content.strip())
        without, fate = apply_edit(shorter, removal)
        if fate == Fate.applied and await _still_fixed(
            search, search.store(without, shorter), tasks
        ):
            removal.reason = f"The {len(fix.fixed)} tasks that it fixed now pass without it."
            removal.evidence = tuple(fix.fixed)
            removals.append(removal)
            shorter, orphans = without, tasks
    if removals:
        await _gate(search, guards, parent, shorter, removals)


async def _still_fixed(search: Search, without: Skill, tasks: Sequence[str]) -> bool:
    for turn in range(max(len(tasks), LEAST_PASSES)):  # the first usually settles it
        repeat, place = divmod(turn, len(tasks))
        task = search.train[tasks[place]]
        rollouts = await search.roll_out([without], [task], repeat, why="pruning")
        if not (rollouts and rollouts[0].passed):
            return False
    return True


async def _gate(
    search: Search, guards: Guards, parent: Skill, shorter: Skill, removals: Sequence[EditRecord]
) -> None:
    search.step.edits += removals
    measures = await search.measure([parent, shorter], first=race_block(search))
    pairs = search.pairs(measures, parent, shorter)
    decision = await guards.veto(no_loss(pairs), parent, shorter)
    search.record(decision, parent, shorter, f"Without {len(removals)} needless edits", pairs)
    for removal in removals:
        removal.fate, removal.candidate = "kept" if decision.accepted else "lost", shorter.hash
    if decision.accepted:
        search.best = shorter
    search.step.summary = f"Pruned {len(removals) * decision.accepted} of {len(removals)} edits."
