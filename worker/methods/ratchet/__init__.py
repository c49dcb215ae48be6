"""The default method. An edit is treated as a bug fix: reproduce, diagnose, verify, then race."""

from collections.abc import Sequence
from typing import cast

from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.guards import Guards
from worker.methods.ratchet.diagnose import Proposal, diagnose
from worker.methods.ratchet.draft import Draft
from worker.methods.ratchet.examples import Teacher
from worker.methods.ratchet.pool import Pool, has_few_tasks
from worker.methods.ratchet.prune import prune
from worker.methods.ratchet.race import race_bundle, race_cost
from worker.methods.ratchet.state import Fix, State

# Val is too noisy to judge a small gain, so fixes are gathered until they are worth a race.
WORTH_A_RACE, WORTH_AS_SHARE = 60, 0.15  # train tasks fixed
LAST_STEP = 3  # races' worth of rollouts, which are better spent on the step in hand
MOSTLY_SOLVED, LUCKY_FIXES = 0.75, 2
PATIENCE_PER_FIX = 2  # rounds: an optimizer that has found much may find more


async def optimize(search: Search) -> str:
    state, guards = search.restore(State()), Guards(search)
    pool = Pool(search, state, keep_back=race_cost(search))
    teacher = Teacher(search, guards.training)
    while not state.settled and pool.affords_a_round:
        before, draft = search.best, Draft(search, state, pool, guards)
        dry = await _gather_fixes(search, state, pool, teacher, draft)
        await race_bundle(search, state, guards, draft.fixes)
        pool.reopen([id for fix in draft.fixes if fix not in state.kept for id in fix.fixed])
        state.lost_steps = 0 if search.best != before else state.lost_steps + 1
        state.settled = state.lost_steps >= (1 if dry else search.settings.ratchet.patience)
        state.settled |= dry and _looks_solved(search, pool, len(state.kept))
        if not search.step.edits:
            break
        kept = sum(edit.fate == "kept" for edit in search.step.edits)
        search.step.summary = f"Kept {kept} of {len(search.step.edits)} edits."
        search.commit(state)
    reason = _reason_to_stop(state, pool)
    await prune(search, state, guards)
    return reason


async def _gather_fixes(
    search: Search, state: State, pool: Pool, teacher: Teacher, draft: Draft
) -> bool:
    """Add to the draft until it is worth a race. Says whether the pool has run dry."""
    settings, fruitless = search.settings, 0.0
    enough = min(WORTH_A_RACE, WORTH_AS_SHARE * len(search.train))
    keep_going = LAST_STEP * race_cost(search)
    if settings.max_usd or settings.max_minutes:  # these end a step unraced, so it must risk little
        enough, keep_going = min(enough, max(_covered(state.kept), 1)), 0
    while pool.affords_a_round:
        if not (failures := await pool.reproduce(draft.skill)):
            return True
        proposals, _ = await gather(
            [diagnose(search, state, teacher, draft.skill, failures), pool.look_ahead(draft.skill)]
        )
        found = await draft.consider(cast(list[Proposal], proposals))
        fixes, patience = len(state.kept) + len(draft.fixes), search.settings.ratchet.patience
        if _looks_solved(search, pool, fixes):
            fruitless += not found
        else:
            hopeful = pool.pass_rate < MOSTLY_SOLVED and pool.unchecked(draft.skill)
            fruitless = 0 if found else fruitless + (0.5 if hopeful else 1)
            patience += PATIENCE_PER_FIX * fixes
        if fruitless >= patience:
            return True
        worth_it = _covered(draft.fixes) >= enough and not draft.has_undone
        if worth_it and pool.rollouts_left > keep_going:
            break
    return False


def _covered(fixes: Sequence[Fix]) -> int:
    return len({id for fix in fixes for id in (*fix.fixed, *fix.cited)})


def _looks_solved(search: Search, pool: Pool, fixes: int) -> bool:
    """Few of many tasks fail, and no more has been found than luck would give."""
    return pool.pass_rate >= MOSTLY_SOLVED and fixes <= LUCKY_FIXES and not has_few_tasks(search)


def _reason_to_stop(state: State, pool: Pool) -> str:
    if not pool.affords_a_round:
        return "Too few rollouts are left for another step."
    if any(sighting.failing for sighting in state.seen.values()):
        return "No edit was found for the failures that are left."
    if any(not (each.passes or each.failure) for each in state.seen.values()):
        return "No train task that finished fails any more."
    return "No train task fails any more."
