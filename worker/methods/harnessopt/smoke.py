"""A few train tasks show whether a patched harness runs at all, before all of val is paid for."""

from collections.abc import Sequence

from skillratchet.gates.decision import Condition, all_of, unmeasured
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.harnessopt.diagnose import Blamed
from worker.prompts import clip

GATE = "smoke run"
SHOWN_CHARACTERS = 400


async def smoke_run(
    search: Search, parent: Skill, candidate: Skill, failures: Sequence[Blamed]
) -> bool:
    """It can only reject: a gain on so few tasks, picked for having failed, shows nothing."""
    search.store(candidate, parent)
    ordered = dict.fromkeys([*(each.rollout.task for each in failures), *search.train.values()])
    tasks = list(ordered)[: search.settings.harnessopt.smoke_tasks]
    rollouts = await search.roll_out([parent, candidate], tasks, why="smoke run")
    pairs = search.pairs(rollouts, parent, candidate)
    old, new = (
        [each for each in rollouts if each.version == side.hash and each.task_id in pairs.scores]
        for side in (parent, candidate)
    )
    conditions = [_runs(old, new), _asks_the_model(old, new)]
    decision = (
        all_of(GATE, "train", pairs.compare(), 0, conditions)
        if pairs
        else unmeasured(GATE, "train")
    )
    search.note("Smoke run", decision.reason, [task.id for task in tasks])
    if not decision.accepted:
        search.record(decision, parent, candidate, "A patch", pairs)
        for edit in search.step.edits:
            edit.fate, edit.candidate = "lost", candidate.hash
    return decision.accepted


def _runs(old: Sequence[Rollout], new: Sequence[Rollout]) -> Condition:
    sound = {each.task_id for each in old if not each.outcome.failure}
    crashes = [each.outcome.failure for each in new if each.task_id in sound]
    if crash := next(filter(None, crashes), None):
        return Condition(name="It runs", passed=False, detail=clip(crash, SHOWN_CHARACTERS))
    return Condition(name="It runs", passed=True, detail="It crashes on no further task.")


def _asks_the_model(old: Sequence[Rollout], new: Sequence[Rollout]) -> Condition:
    """A harness that makes up its own results has not helped the skill."""
    before, after = (sum(each.tokens for each in side) for side in (old, new))
    detail = f"The target took {after:,} tokens, and {before:,} before."
    return Condition(name="It asks the model", passed=after > 0 if before else None, detail=detail)
