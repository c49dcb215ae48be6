"""Verify: run an edit on the failures that it cites, with its parent as control."""

from collections.abc import Sequence

from skillratchet.datasets import Task
from skillratchet.gates.reproduction import is_verified
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.ratchet.diagnose import Proposal
from worker.methods.ratchet.pool import Pool
from worker.methods.ratchet.state import Fix

MOST_CITED = 6


async def verify(
    search: Search, pool: Pool, parent: Skill, edited: Skill, proposal: Proposal
) -> Fix | None:
    """The fix, or None if what it fixed could be luck. Either way its edits get their fate."""
    cited = proposal.cited[: min(MOST_CITED, pool.rollouts_left // 2)]
    version = search.store(edited, parent).hash
    tries: list[list[Rollout]] = []
    verified = None
    while verified is None and 0 < 2 * len(cited) <= pool.rollouts_left:
        tries.append(await _wins(search, parent, edited, cited, repeat=len(tries)))
        verified = is_verified([len(wins) for wins in tries], len(cited))
    wins = {win.task_id: win for wins in tries for win in wins}
    fix = Fix(edits=proposal.edits, fixed=list(wins))
    fix.mark("verified" if verified else "no_fix" if tries else "untested", version)
    for edit in fix.edits:
        edit.detail = _account(tries, len(cited)) if tries else "Too few rollouts were left."
    if not verified:
        return None
    pool.observe(wins.values())
    return fix


async def _wins(
    search: Search, parent: Skill, edited: Skill, tasks: Sequence[Task], repeat: int
) -> list[Rollout]:
    """The control is a new rollout: the one that put a task in the pool was picked for failing."""
    metric = search.settings.metric
    after = await search.roll_out([edited], tasks, repeat, why="verifying an edit")
    scored = [rollout for rollout in after if getattr(rollout, metric) > 0]
    control = await search.roll_out([parent], [r.task for r in scored], repeat + 1, "control")
    before = {rollout.task_id: rollout for rollout in control}
    return [r for r in scored if r.task_id in before and r.beats(before[r.task_id], metric)]


def _account(tries: Sequence[Sequence[Rollout]], cited: int) -> str:
    counts = ", then ".join(str(len(wins)) for wins in tries)
    return f"Of {cited} cited train tasks it beat its parent on {counts}."
