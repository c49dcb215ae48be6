"""Skill-Evolver: one cited, atomic change an iteration, tried on all of train, layer by layer.

The best version is the last that passed L3, so a run that is cut short returns no unchecked one.
"""

from skillratchet.records import Experiment
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.evolver.ideate import ideate
from worker.methods.evolver.memory import State, choose_strategy, review
from worker.methods.evolver.plan import plan
from worker.methods.evolver.verify import l1, l2, l3, log_guard, log_readings
from worker.methods.gate import Gate
from worker.methods.guards import Guards


async def optimize(search: Search) -> str:
    state, guards = search.restore(State(current=search.seed.hash)), Guards(search)
    gate = Gate(search, guards, "train")
    while not state.stop_reason:
        if state.history:
            experiment = await _iterate(search, state, guards, gate)
        else:
            experiment = await _set_up(search, state, gate)
        await _loop(search, state, gate, experiment)
        _log(search, state, experiment)
        search.commit(state)
    return state.stop_reason


async def _set_up(search: Search, state: State, gate: Gate) -> Experiment:
    seed = search.seed
    rollouts = await l2(search, seed)
    await gate.measure(seed, seed, "val")
    state.layers = plan(search, gate, rollouts)
    baseline = Experiment(iteration=0, status="baseline", description="Baseline", version=seed.hash)
    await log_readings(search, baseline, rollouts, rollouts)
    return baseline


async def _iterate(search: Search, state: State, guards: Guards, gate: Gate) -> Experiment:
    current = search.version(state.current)
    before = await l2(search, current)
    signals = review(search, state, before)
    strategy = choose_strategy(search, state, before, signals)
    experiment, candidate = await ideate(search, state, current, before, signals, strategy)
    if candidate == current:
        return experiment
    search.store(candidate, current)
    search.note("Commit", "The version is stored before it is verified.", candidate.hash)
    experiment.version, experiment.status = candidate.hash, "discard"
    if l1(search, guards, current, candidate, experiment):
        after = await l2(search, candidate)
        await log_readings(search, experiment, before, after)
        state.count_tries(experiment, after, search.settings.evolver.doubtful_after)
        decision = await gate.decide(current, current, candidate, search.step.edits)
        search.note("Gate", decision.reason)
        log_guard(experiment, decision)
        if decision.accepted:
            experiment.status, state.current = "keep", candidate.hash
    return experiment


async def _loop(search: Search, state: State, gate: Gate, experiment: Experiment) -> None:
    """Run L3 if it is due, then change layer or stop."""
    options, kept = search.settings.evolver, experiment.status == "keep"
    misses = 0 if experiment.status in ("keep", "baseline") else state.misses + 1
    current = search.version(state.current)
    if current != search.best and (
        experiment.iteration % options.l3_every == 0
        or (kept and (experiment.metric or 0) >= options.l3_threshold)
        or misses >= options.layer_patience
        or await _reason_to_stop(search, state, current, experiment)
    ):
        current = await l3(search, gate, current, experiment)
    state.current = current.hash
    state.misses = state.misses + 1 if experiment.status == "revert" else misses
    if state.misses >= options.layer_patience:
        spent, state.misses = state.layers.pop(0), 0
        search.note("Loop", f"No keep in {options.layer_patience} iterations: {spent} is spent.")
    state.stop_reason = await _reason_to_stop(search, state, current, experiment)


def _log(search: Search, state: State, experiment: Experiment) -> None:
    experiment.standing, experiment.doubtful = state.current, [*state.doubtful]
    state.log(experiment)
    search.note(Experiment.STAGE, experiment.description, experiment.model_dump(mode="json"))
    status = experiment.status.replace("_", " ")
    search.step.summary = f"Iteration {experiment.iteration}: {status}."
    doubt = (
        f"These train tasks still failed after {search.settings.evolver.doubtful_after} tries, "
        f"so their labels are doubtful: {', '.join(state.doubtful)}."
    )
    search.findings[:] = [doubt] if state.doubtful else []


async def _reason_to_stop(search: Search, state: State, skill: Skill, last: Experiment) -> str:
    options = search.settings.evolver
    failing = {rollout.task_id for rollout in await l2(search, skill) if not rollout.passed}
    state.doubtful = [task for task in state.doubtful if task in failing]
    if search.settings.objective == "score" and failing <= {*state.doubtful}:
        return "Only doubtful tasks still fail." if failing else "Every train task passes."
    if not state.layers:
        return "Every layer is spent."
    if last.iteration >= options.max_iterations:
        return f"Finished iteration {options.max_iterations}."
    each = search.size("train") + search.size("val") + 4 * search.size("regression")
    if search.rollouts_left < options.repeats * each:
        return "Too few rollouts are left for another iteration and its L3."
    return ""
