"""The default method. An edit is treated as a bug fix: reproduce, diagnose, verify, then race."""

from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.diagnose import Proposal, diagnose
from worker.methods.ratchet.pool import Pool
from worker.methods.ratchet.prune import prune
from worker.methods.ratchet.race import race_bundle, race_cost
from worker.methods.ratchet.state import Fix, State
from worker.methods.ratchet.verify import verify

MOST_ROUNDS = 8  # of diagnosis in one step
# Val is too noisy to judge a small gain, so fixes are gathered until they are worth a race.
WORTH_A_RACE, WORTH_AS_SHARE = 24, 0.15  # train tasks fixed


async def optimize(search: Search) -> str:
    state, guards = search.restore(State()), Guards(search)
    pool = Pool(search, state, keep_back=race_cost(search))
    while not state.settled and pool.affords_a_round:
        before = search.best
        bundle, dry = await _gather_fixes(search, state, pool, guards)
        await race_bundle(search, state, guards, bundle)
        if search.best != before:
            state.changed_in, state.lost_steps = search.step.number, 0
        else:
            state.lost_steps += 1
            state.settled = dry or state.lost_steps >= search.settings.ratchet.patience
        if not search.step.edits:
            break
        kept = sum(edit.fate == "kept" for edit in search.step.edits)
        search.step.summary = f"Kept {kept} of {len(search.step.edits)} edits."
        search.commit(state)
    reason = _reason_to_stop(state, pool)
    await prune(search, state, guards)
    return reason


async def _gather_fixes(
    search: Search, state: State, pool: Pool, guards: Guards
) -> tuple[list[Fix], bool]:
    """The verified edits, and whether the pool has run dry.

    Each is verified on top of those before it, so that two cures for one cause count once.
    """
    draft, fruitless = search.best, 0
    bundle: list[Fix] = []
    enough = min(WORTH_A_RACE, WORTH_AS_SHARE * len(search.train))
    for _ in range(MOST_ROUNDS):
        if not (failures := await pool.reproduce(draft)):
            return bundle, True
        fruitless, reopened = fruitless + 1, False
        for proposal in await diagnose(search, state, draft, failures):
            edited = _apply(search, guards, draft, proposal)
            if edited and (fix := await verify(search, pool, draft, edited, proposal)):
                reopened |= pool.reopen(fix.undoes([*state.kept, *bundle]))
                bundle.append(fix)
                draft, fruitless = edited, 0
        if fruitless >= search.settings.ratchet.patience:
            return bundle, True
        if sum(len(fix.fixed) for fix in bundle) >= enough and not reopened:
            break
    return bundle, False


def _apply(search: Search, guards: Guards, skill: Skill, proposal: Proposal) -> Skill | None:
    search.step.edits += proposal.edits
    for edit in proposal.edits:
        if (edited := guards.apply(skill, edit, proposal.shown)) is None:
            return None
        skill = edited
    return skill


def _reason_to_stop(state: State, pool: Pool) -> str:
    if not pool.affords_a_round:
        return "Too few rollouts are left for another step."
    if any(sighting.failed for sighting in state.seen.values()):
        return "No edit was found for the failures that are left."
    return "No train task fails any more."
