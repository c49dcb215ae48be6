"""The plan, and the three layers that a change can be in."""

from collections.abc import Sequence
from typing import get_args

from skillratchet.settings.methods import Layer
from skillratchet.skills import SKILL_MD, Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.methods.gate import Gate
from worker.methods.guards import changed_files

LAYERS: tuple[Layer, ...] = get_args(Layer)


def plan(search: Search, gate: Gate, baseline: Sequence[Rollout]) -> list[Layer]:
    """The layers to work through, in order."""
    options, useful = search.settings.evolver, _useful_layers(search)
    first = options.first_layer or (
        "description" if any(map(_loaded_wrongly, baseline)) else "body"
    )
    layers = [layer for layer in useful if layer in LAYERS[LAYERS.index(first) :]] or useful
    grader = search.settings.grader
    search.note(
        "Plan",
        f"It works through these layers: {', '.join(layers)}.",
        {
            "layers": [*layers],
            "skipped as useless here": [x for x in LAYERS if x not in useful],
            "harness": search.harness,
            "grader": grader.name if grader else None,
            "gate": gate.name,
            "tasks": {split: search.size(split) for split in ("train", "val", "regression")},
            "thresholds": options.model_dump(exclude={"first_layer"}),
        },
    )
    return layers


def stays_in(layer: Layer, before: Skill, after: Skill) -> bool:
    changed = changed_files(before, after)
    if layer == "files":
        return SKILL_MD not in changed
    old, new = before.front_matter.fields, after.front_matter.fields
    if layer == "body":
        return changed == [SKILL_MD] and old == new
    rest_is_same = old | {"description": ""} == new | {"description": ""}
    return changed == [SKILL_MD] and rest_is_same and before.body == after.body


def _useful_layers(search: Search) -> list[Layer]:
    if search.settings.objective == "shrink":
        return ["body", "files"] if len(search.seed.files) > 1 else ["body"]
    if all(task.only_triggers for task in search.train.values()):
        return ["description"]
    # A chat model is handed the body and the references, and never chooses by the description.
    return ["body", "files"] if search.harness == "chat" else [*LAYERS]


def _loaded_wrongly(rollout: Rollout) -> bool:
    wanted = rollout.task.should_trigger is not False
    return not rollout.passed and rollout.outcome.skill_loaded is (not wanted)
