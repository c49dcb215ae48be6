"""Ideate and Modify: one change with a cited trace behind it, made whole or not at all."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, JsonValue

from skillratchet.records import EditRecord, Experiment
from skillratchet.settings.methods import Layer
from skillratchet.skills import Fate, Skill, apply_edit
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.desk import Consultation, Desk, Sample
from worker.methods.evolver.memory import Signals, State
from worker.methods.evolver.plan import stays_in
from worker.methods.guards import changed_files
from worker.methods.proposals import ProposedEdit, in_brief

Refusal = tuple[str, str]  # a fate, and its detail


class Idea(BaseModel):
    task: str = Field("", description="Id of a sample that you have read.")
    because: str = Field("", description="Why that task went as it did.")
    change: str = Field("", description="The one change, in one sentence.")
    would_give: str = Field("", description="What the model would do on that task after it.")
    edits: list[ProposedEdit]


async def ideate(
    search: Search,
    state: State,
    skill: Skill,
    rollouts: Sequence[Rollout],
    signals: Signals,
    strategy: str,
) -> tuple[Experiment, Skill]:
    """The experiment so far, and the changed skill, which is the same if there is no change."""
    desk, layer = Desk(skill, _samples(state, rollouts, signals), search.harness), state.layers[0]
    consultation = Consultation(
        search.optimizer, desk, Idea, lambda idea: _modify(search, desk, layer, idea)[1]
    )
    idea = await consultation.hold(
        "evolver/ideate",
        signals=signals,
        strategy=strategy,
        layer=layer,
        shrinks=search.settings.objective == "shrink",
        chat=search.harness == "chat",
        most_files=search.settings.evolver.max_files,
    ) or Idea(edits=[])
    candidate, edits = _modify(search, desk, layer, idea)
    experiment = Experiment(
        iteration=state.history[-1].iteration + 1,
        status="discard" if edits else "no_change",
        description=(edits and idea.change) or "No change was described.",
        version=skill.hash,
        layer=layer,
        strategy=strategy,
        reason=" ".join(dict.fromkeys(edit.detail for edit in edits if edit.detail)),
        evidence=[sample.rollout.task_id for sample in _evidence(search, desk, idea)],
        counterfactual=f"{idea.task}: {idea.because} → {idea.would_give}" if edits else "",
    )
    read: JsonValue = [sample.path for sample in desk.opened.values()]
    search.note(
        "Ideate", f"Strategy: {strategy}.", idea.model_dump(exclude={"edits"}) | {"read": read}
    )
    summary = experiment.reason or f"{len(edits)} edits in the layer {layer}."
    search.note("Modify", summary, [in_brief(edit) for edit in edits])
    search.step.edits += edits
    return experiment, candidate


def _samples(state: State, rollouts: Sequence[Rollout], signals: Signals) -> list[Sample]:
    """One a task, a failed repeat if it has any, and the most telling first."""
    worst = {r.task_id: r for r in sorted(rollouts, key=lambda rollout: not rollout.passed)}
    tagged = {
        "crashed": {task for task, rollout in worst.items() if rollout.outcome.failure},
        "persistent": set(signals.persistent),
        "fragile": set(signals.fragile),
        "doubtful": set(state.doubtful),
    }
    samples = [Sample(r, [tag for tag in tagged if id in tagged[tag]]) for id, r in worst.items()]
    return sorted(
        samples, key=lambda s: (s.rollout.passed, "doubtful" in s.tags, "crashed" not in s.tags)
    )


def _evidence(search: Search, desk: Desk, idea: Idea) -> list[Sample]:
    cited = desk.cited([idea.task, *(task for edit in idea.edits for task in edit.evidence)])
    if search.settings.objective == "shrink":
        return cited
    return [each for each in cited if each.status == "failed" and "doubtful" not in each.tags]


def _modify(search: Search, desk: Desk, layer: Layer, idea: Idea) -> tuple[Skill, list[EditRecord]]:
    candidate, edits = desk.skill, [desk.record(proposed) for proposed in idea.edits]
    for edit in edits:
        candidate, edit.fate = apply_edit(candidate, edit)
    if not edits or not (refusal := _refusal(search, desk, layer, idea, candidate, edits)):
        return candidate, edits
    for edit in edits:
        edit.fate, edit.detail = refusal[0] if edit.fate == Fate.applied else edit.fate, refusal[1]
    return desk.skill, edits


def _refusal(
    search: Search, desk: Desk, layer: Layer, idea: Idea, after: Skill, edits: Sequence[EditRecord]
) -> Refusal | None:
    changed, most = changed_files(desk.skill, after), search.settings.evolver.max_files
    if not any(sample in _evidence(search, desk, idea) for sample in desk.cited([idea.task])):
        return "no_evidence", "`task` must name a sample that was read and that shows the need."
    if not all(map(str.strip, (idea.because, idea.change, idea.would_give))):
        return "no_evidence", "It needs `because`, `change` and `would_give`."
    if not changed or any(edit.fate != Fate.applied for edit in edits):
        return "incomplete", "A change is made whole or not at all."
    if not stays_in(layer, desk.skill, after):
        return "wrong_layer", f"Only the layer {layer} may change now."
    if search.harness == "chat" and not all(path.endswith((".md", ".txt")) for path in changed):
        return "wrong_layer", "A chat model is shown only files that end in .md or .txt."
    if len(changed) > most:
        return "too_many", f"A change touches at most {most} files."
    return None
