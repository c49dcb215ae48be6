"""Between epochs: what two epochs' skills did on the same tasks feeds slow update and memory."""

from pydantic import BaseModel

from skillratchet.records import EditRecord
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.gate import Gate
from worker.methods.guards import Guards
from worker.methods.skillopt.regions import SLOW_UPDATE, inside, with_region
from worker.methods.skillopt.state import State
from worker.methods.skillopt.update import admitted
from worker.prompts import clip

GROUPS = {  # by whether it passed last epoch, and now
    (True, False): "regressed",
    (False, False): "still failing",
    (False, True): "improved",
    (True, True): "stable",
}
MEMORY_CHARACTERS = 4000

Groups = dict[str, list[Rollout]]


class SlowUpdate(BaseModel):
    slow_update_content: str


class Memory(BaseModel):
    meta_skill_content: str


async def between_epochs(search: Search, state: State, guards: Guards, gate: Gate) -> None:
    options = search.settings.skillopt
    slow = options.use_slow_update and search.settings.objective == "score"  # it only adds text
    remembers = options.use_meta_skill and state.epoch < options.num_epochs
    if state.last_epoch is None or not (slow or remembers):
        return
    last, current = search.version(state.last_epoch), search.version(state.current)
    groups = await _compare(search, last, current)
    search.step.summary = f"End of epoch {state.epoch}."
    if slow:
        state.current = (await _slow_update(search, guards, gate, last, current, groups)).hash
    if remembers:
        if reply := await search.optimizer.ask(
            "skillopt/memory", Memory, skill=current, state=state, groups=groups
        ):
            state.memory = clip(reply.meta_skill_content.strip(), MEMORY_CHARACTERS)
        search.note("Optimizer memory", "Notes for the next epoch's optimizer.", state.memory)


async def _compare(search: Search, last: Skill, current: Skill) -> Groups:
    size = min(search.settings.skillopt.slow_update_samples, len(search.train))
    tasks = search.random.sample(list(search.train.values()), size)
    rollouts = await search.roll_out([last, current], tasks, why="comparing two epochs")
    passed = {r.task_id: r.passed for r in rollouts if r.version == last.hash}
    groups: Groups = {name: [] for name in GROUPS.values()}
    for rollout in rollouts:
        if rollout.version == current.hash and rollout.task_id in passed:
            groups[GROUPS[passed[rollout.task_id], rollout.passed]].append(rollout)
    search.note(
        "Compare epochs",
        ", ".join(f"{len(group)} {name}" for name, group in groups.items()) + " on train.",
        {name: [rollout.task_id for rollout in group] for name, group in groups.items()},
    )
    return groups


async def _slow_update(
    search: Search, guards: Guards, gate: Gate, last: Skill, current: Skill, groups: Groups
) -> Skill:
    reply = await search.optimizer.ask(
        "skillopt/slow_update", SlowUpdate, skill=current, last=last, groups=groups
    )
    if not (content := reply and reply.slow_update_content.strip()):
        search.note("Slow update", "No guidance was proposed.")
        return current
    search.note("Slow update", "New guidance for the slow-update region.", content)
    old = inside(current, SLOW_UPDATE)
    edit = EditRecord(op="replace", target=old, content=content, reason="Slow update.")
    search.step.edits.append(edit)
    shown = [rollout.task for group in groups.values() for rollout in group]
    candidate = admitted(guards, current, with_region(current, SLOW_UPDATE, content), edit, shown)
    if candidate == current:
        return current
    if search.settings.skillopt.slow_update_gate_with_selection:
        return await gate.contest(current, candidate, [edit])
    edit.candidate = candidate.hash
    return search.store(candidate, current)
