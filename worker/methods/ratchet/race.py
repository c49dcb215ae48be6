"""Race: a bundle of verified edits against the current version, on val, block by block."""

from collections.abc import Sequence

from skillratchet.gates.decision import Decision
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import race
from skillratchet.skills import Fate, Skill, apply_edit
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.state import Fix, State

MOST_LOOKS = 3


def race_cost(search: Search) -> int:
    """The rollouts of a race's first look, and of the regression check that may follow it."""
    return 2 * (min(search.settings.ratchet.block, search.size("val")) + search.size("regression"))


async def race_bundle(search: Search, state: State, guards: Guards, bundle: Sequence[Fix]) -> None:
    """Keep the bundle if it wins. If it loses, one bad edit may be to blame, so try its halves."""
    parent = search.best
    candidate, bundle = _applied(parent, bundle)
    if not bundle:
        return
    search.store(candidate, parent)
    raced, pairs = await _race(search, parent, candidate, state.train_gain(bundle))
    decision = await guards.veto(raced, parent, candidate)
    search.record(decision, parent, candidate, _describe(bundle), pairs)
    for fix in bundle:
        fix.edit.fate = "kept" if decision.accepted else "lost"
        fix.edit.candidate = candidate.hash
    if decision.accepted:
        search.best = candidate
        state.kept += bundle
    elif len(bundle) == 1:
        state.reject(bundle[0].edit)
    elif raced.accepted or sum(pairs.after) < sum(pairs.before):  # vetoed, or it did harm
        for half in (bundle[: len(bundle) // 2], bundle[len(bundle) // 2 :]):
            if search.rollouts_left >= race_cost(search):
                await race_bundle(search, state, guards, half)


def _applied(skill: Skill, bundle: Sequence[Fix]) -> tuple[Skill, list[Fix]]:
    """An edit may not apply without the half of its bundle that it was verified on top of."""
    applied = []
    for fix in bundle:
        skill, fate = apply_edit(skill, fix.edit)
        if fate == Fate.applied:
            applied.append(fix)
    return skill, applied


async def _race(
    search: Search, parent: Skill, candidate: Skill, train_gain: float
) -> tuple[Decision, Pairs]:
    block = search.settings.ratchet.block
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
    return "1 verified edit" if len(bundle) == 1 else f"{len(bundle)} verified edits"
