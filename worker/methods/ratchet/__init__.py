"""The default method. An edit is treated as a bug fix: reproduce, diagnose, verify, then race."""

from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.ratchet.diagnose import diagnose
from worker.methods.ratchet.pool import Pool
from worker.methods.ratchet.prune import prune
from worker.methods.ratchet.race import race_bundle, race_cost
from worker.methods.ratchet.state import Fix, State
from worker.methods.ratchet.verify import verify

ROUNDS = 2  # of diagnosis in one step, at most
WORTH_A_RACE = 0.1  # the share of train that a bundle fixes


async def optimize(search: Search) -> str:
    state, guards = search.restore(State()), Guards(search)
    pool = Pool(search, state, keep_back=race_cost(search))
    while not (reason := _reason_to_stop(search, state, pool)):
        before = search.best
        if bundle := await _gather_fixes(search, state, pool, guards):
            await race_bundle(search, state, guards, bundle)
        state.steps_without_gain = state.steps_without_gain + 1 if search.best == before else 0
        search.step.summary = _summary(search)
        if search.step.edits or pool.failed_lately:
            search.commit(state)
        else:
            state.settled = True
    await prune(search, state, guards)
    return reason


async def _gather_fixes(search: Search, state: State, pool: Pool, guards: Guards) -> list[Fix]:
    """Each edit is verified on top of those before it, so two cures for one cause count once."""
    draft: Skill = search.best
    bundle: list[Fix] = []
    for _ in range(ROUNDS):
        if not (failures := await pool.reproduce(draft)):
            break
        for proposal in await diagnose(search, state, draft, failures):
            search.step.edits.append(proposal.edit)
            if edited := guards.apply(draft, proposal.edit, proposal.shown):
                if fixed := await verify(search, pool, draft, edited, proposal):
                    bundle.append(Fix(edit=proposal.edit, fixed=fixed))
                    draft = edited
                else:
                    state.reject(proposal.edit)
        if state.train_gain(bundle) >= WORTH_A_RACE:
            break
    return bundle


def _reason_to_stop(search: Search, state: State, pool: Pool) -> str | None:
    if pool.rollouts_left < pool.LEAST_FOR_A_ROUND:
        return "Too few rollouts are left for another step."
    if state.settled:
        return "No reproducible failure is left to fix."
    if state.steps_without_gain >= search.settings.ratchet.patience:
        return f"{state.steps_without_gain} steps in a row kept no edit."
    return None


def _summary(search: Search) -> str:
    edits = search.step.edits
    kept = sum(edit.fate == "kept" for edit in edits)
    return f"Kept {kept} of {len(edits)} edits." if edits else "No edit was proposed."
