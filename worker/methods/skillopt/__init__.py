"""SkillOpt: epochs of minibatch reflection, with a learning rate that bounds each step's edits."""

import random

from skillratchet.batches import chunks
from skillratchet.datasets import Task
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.gate import UNBEATABLE, Gate
from worker.methods.guards import Guards
from worker.methods.skillopt.aggregate import aggregate
from worker.methods.skillopt.epochs import between_epochs
from worker.methods.skillopt.reflect import reflect
from worker.methods.skillopt.select import select
from worker.methods.skillopt.state import State
from worker.methods.skillopt.update import update


async def optimize(search: Search) -> str:
    options, guards = search.settings.skillopt, Guards(search)
    state, gate = search.restore(State(current=search.seed.hash)), Gate(search, guards)
    while state.epoch <= options.num_epochs:
        if await gate.unbeatable():
            return UNBEATABLE
        updates = _updates(search, state.epoch)
        if state.step < len(updates):
            await _step(search, state, guards, gate, updates[state.step])
            state.step += 1
        else:
            await between_epochs(search, state, guards, gate)
            state.next_epoch()
        if search.step.summary:
            search.commit(state)
    return f"Finished epoch {options.num_epochs}."


async def _step(
    search: Search, state: State, guards: Guards, gate: Gate, batches: list[list[Task]]
) -> None:
    current = search.version(state.current)
    rollouts = await _roll_out(search, current, batches)
    patches, reminders = await reflect(search, state, current, rollouts)
    pool = await aggregate(search, state, current, patches)
    edits = await select(search, state, current, pool)
    shown = [task for batch in batches for task in batch]
    candidate = await update(search, state, guards, current, edits, reminders, shown)
    outcome = "no candidate"
    if candidate != current:
        state.current = (await gate.contest(current, candidate, search.step.edits)).hash
        decision = search.step.decisions[-1]
        search.note("Evaluate", decision.reason)
        state.remember(search.step.edits, decision, search.scale)
        outcome = decision.outcome.replace("_", " ")
    search.step.summary = f"Epoch {state.epoch}, update {state.step + 1}: {outcome}."


async def _roll_out(search: Search, skill: Skill, batches: list[list[Task]]) -> list[list[Rollout]]:
    rollouts = [await search.roll_out([skill], batch) for batch in batches]
    finished = [rollout for batch in rollouts for rollout in batch]
    failed = [rollout.task_id for rollout in finished if not rollout.passed]
    search.note(
        "Rollout", f"{len(failed)} of {len(finished)} train tasks failed.", {"failed": [*failed]}
    )
    return rollouts


def _updates(search: Search, epoch: int) -> list[list[list[Task]]]:
    """For each update of the epoch, the batches that it accumulates."""
    options, tasks = search.settings.skillopt, list(search.train.values())
    random.Random(f"{search.settings.seed} epoch {epoch}").shuffle(tasks)
    return chunks(chunks(tasks, options.batch_size), options.accumulation)
