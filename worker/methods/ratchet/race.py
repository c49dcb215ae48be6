"""Race: a bundle of verified edits against the current version, on val, block by block."""

from collections.abc import Sequence

from skillratchet.gates.decision import Decision
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import race
from skillratchet.skills import Fate, Skill, apply_edits
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.pool import has_few_tasks
from worker.methods.ratchet.state import Fix, State
from worker.methods.reviewer import second_opinion

MOST_LOOKS = 3
BLOCK_SHARE, LEAST_BLOCK, MOST_BLOCK = 0.04, 10, 100  # of the cap on rollouts; val tasks


def race_block(search: Search) -> int:
    """Val tasks between looks."""
    affordable = min(int(BLOCK_SHARE * (search.settings.max_rollouts or 0)), MOST_BLOCK)
    return min(search.settings.ratchet.block or max(affordable, LEAST_BLOCK), search.size("val"))


def race_cost(search: Search) -> int:
    """The rollouts of a race's first look, and of the two regression tries that may follow it."""
    return 2 * race_block(search) + 4 * search.size("regression")


async def race_bundle(search: Search, state: State, guards: Guards, bundle: Sequence[Fix]) -> None:
    """Keep the bundle if it wins. If it loses, one bad edit may be to blame, so try its halves."""
    parent = search.best
    candidate, bundle = _applied(parent, bundle)
    if candidate == parent:
        return
    search.store(candidate, parent)
    train_gain = state.train_gain(bundle, lone_fix=0.5 if has_few_tasks(search) else 0)
    raced, pairs = await _race(search, parent, candidate, train_gain)
    decision = await guards.veto(raced, parent, candidate)
    edits = [edit for fix in bundle for edit in fix.edits]
    decision = await second_opinion(search, decision, parent, candidate, edits)
    search.record(decision, parent, candidate, _describe(bundle), pairs)
    for fix in bundle:
        fix.mark("kept" if decision.accepted else "lost", candidate.hash)
    if decision.accepted:
        search.best = candidate
        state.kept += bundle
    elif len(bundle) == 1:
        state.reject(bundle[0])
    elif raced.accepted or sum(pairs.after) < sum(pairs.before):  # vetoed, or it did harm
        for half in (bundle[: len(bundle) // 2], bundle[len(bundle) // 2 :]):
            if search.rollouts_left >= race_cost(search):
                await race_bundle(search, state, guards, half)


def _applied(skill: Skill, bundle: Sequence[Fix]) -> tuple[Skill, list[Fix]]:
    """An edit may not apply without the half of its bundle that it was verified on top of."""
    applied = []
    for fix in bundle:
        edited, fates = apply_edits(skill, fix.edits)
        if set(fates) == {Fate.applied}:
            skill = edited
            applied.append(fix)
    return skill, applied


async def _race(
    search: Search, parent: Skill, candidate: Skill, train_gain: float
) -> tuple[Decision, Pairs]:
    block = race_block(search)
    most, looked = min(MOST_LOOKS * block, search.size("val")), 0
    while True:
        looked = min(looked + block, most)
        pairs = search.pairs(
            await search.measure([parent, candidate], first=looked), parent, candidate
        )
        last = looked == most or search.rollouts_left < race_cost(search)
        if decision := race(pairs, train_gain, last):
            return decision, pairs


def _describe(bundle: Sequence[Fix]) -> str:
    edits = sum(len(fix.edits) for fix in bundle)
    return "1 verified edit" if edits == 1 else f"{edits} verified edits"
