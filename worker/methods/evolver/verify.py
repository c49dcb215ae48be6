"""Verify: L1 needs no model, L2 runs all of train, and L3 looks at held-out tasks."""

from collections.abc import Sequence
from statistics import fmean

from skillratchet.gates.decision import Decision
from skillratchet.gates.five_way import QUALITY, holdout
from skillratchet.gates.pairs import Pairs
from skillratchet.records import EditRecord, Experiment
from skillratchet.skills import Fate, Skill
from worker.engine.results import Rollout, task_scores
from worker.engine.search import Search
from worker.methods.gate import Gate
from worker.methods.guards import Guards


def l1(
    search: Search, guards: Guards, parent: Skill, candidate: Skill, experiment: Experiment
) -> bool:
    """Structure, format and safety, and the guards of every method, on the change as a whole."""
    edits = search.step.edits
    whole = EditRecord(op="replace", content="\n".join(edit.content for edit in edits))
    if guards.admit(parent, candidate, whole, search.train.values()) and not candidate.body.strip():
        whole.fate, whole.detail = Fate.invalid, "The body is empty."
    passed = whole.fate == Fate.applied
    search.note("L1", whole.detail or "Structure, format and safety are in order.")
    if not passed:
        experiment.guard, experiment.reason = "fail", whole.detail
        decision = Decision(gate="L1", outcome="reject", reason=whole.detail, split="train")
        search.record(decision, parent, candidate, experiment.description, Pairs())
        for edit in edits:
            edit.fate, edit.detail, edit.candidate = whole.fate, whole.detail, candidate.hash
    return passed


async def l2(search: Search, skill: Skill) -> list[Rollout]:
    """Asking again for a version that has run costs nothing."""
    tasks, rollouts = list(search.train.values()), []
    for repeat in range(search.settings.evolver.repeats):
        rollouts += await search.roll_out([skill], tasks, repeat, "L2 on train")
    return rollouts


async def l3(search: Search, gate: Gate, current: Skill, experiment: Experiment) -> Skill:
    """The version to go on from: this one, now the best, or else the last that passed."""
    options = search.settings.evolver
    rival = search.seed if search.settings.objective == "shrink" else search.best
    val = search.pairs(await gate.measure(rival, current, "val"), rival, current)
    regression = await gate.measure(rival, current, "regression")
    preferences = await search.preferences(rival, current) if options.blind_ab else None
    decision = holdout(val, search.pairs(regression, rival, current, "hard"), preferences, options)
    search.record(decision, rival, current, "The changes since the last L3", val)
    search.note("L3", decision.reason)
    if decision.accepted:
        search.best = current
    else:
        experiment.status, experiment.reason = "revert", f"L3 failed. {decision.reason}"
        for edit in (edit for edit in search.step.edits if edit.fate == "kept"):
            edit.fate = "lost"
    return search.best


async def log_readings(
    search: Search, experiment: Experiment, before: Sequence[Rollout], after: Sequence[Rollout]
) -> None:
    if not before or not after:
        return
    metric, options = search.settings.metric, search.settings.evolver
    old, new = (task_scores(side, side[0].version, metric) for side in (before, after))
    pairs = Pairs.of(old, new, search.settings.bounded, search.settings.timed)
    skill = search.version(experiment.version)
    experiment.n, experiment.metric = len(new), fmean(new.values())
    experiment.delta = pairs.difference if pairs else None
    experiment.fixed, experiment.broken = pairs.fixed, pairs.broken
    experiment.tokens = fmean(rollout.tokens for rollout in after)
    experiment.trigger_f1 = await search.trigger_f1(skill, "train", range(options.repeats))
    search.note("L2", f"{pairs.score(experiment.metric)} on {experiment.n} train tasks.")


def log_guard(experiment: Experiment, decision: Decision) -> None:
    guards = decision.conditions if decision.gate == "five-way" else []
    failed = any(each.passed is False and each.name != QUALITY for each in guards)
    experiment.guard, experiment.reason = "fail" if failed else "pass", decision.reason
