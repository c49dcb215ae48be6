"""Verify: run an edit on the failures that it cites, with its parent as control."""

from collections.abc import Sequence

from skillratchet.datasets import Task
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.ratchet.diagnose import Proposal
from worker.methods.ratchet.pool import Pool

MOST_CITED = 6
TRIES = 3


async def verify(
    search: Search, pool: Pool, parent: Skill, edited: Skill, proposal: Proposal
) -> list[str]:
    """The tasks that the edit fixes, or none if that could be luck. Sets the edit's fate.

    Two fixes pass at once if they are most of what was cited, and otherwise must hold on a rerun.
    A single fix must hold on two.
    """
    edit, cited = proposal.edit, proposal.cited[:MOST_CITED]
    edit.candidate = search.store(edited, parent).hash
    fixed: Sequence[Task] = cited
    for repeat in range(TRIES):
        if 2 * len(fixed) > pool.rollouts_left:
            edit.fate, edit.detail = "untested", "Too few rollouts were left."
            return []
        fixed = await _fixed(search, pool, parent, edited, fixed, repeat)
        if not fixed or (len(fixed) >= 2 and (repeat or 2 * len(fixed) > len(cited))):
            break
    edit.fate = "verified" if fixed else "no_fix"
    edit.detail = f"Fixed {len(fixed)} of {len(cited)} train tasks that its parent fails."
    search.note("Verify", edit.detail, {"edit": edit.content or edit.target})
    return [task.id for task in fixed]


async def _fixed(
    search: Search, pool: Pool, parent: Skill, edited: Skill, tasks: Sequence[Task], repeat: int
) -> list[Task]:
    """The control is a new rollout: the one that put a task in the pool was picked for failing."""
    metric = search.settings.metric
    after = await search.roll_out([edited], tasks, repeat, why="verifying an edit")
    scored = [rollout for rollout in after if getattr(rollout, metric) > 0]
    control = await search.roll_out([parent], [r.task for r in scored], repeat + 1, "control")
    before = {rollout.task_id: getattr(rollout, metric) for rollout in control}
    fixed = [r for r in scored if getattr(r, metric) > before.get(r.task_id, float("inf"))]
    if not repeat:
        pool.observe(rollout for rollout in after if rollout.passed)
    return [rollout.task for rollout in fixed]
