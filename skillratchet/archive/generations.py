"""Tasks that a model has written for a skill. They are no dataset until they are reviewed."""

import json
from collections.abc import Sequence

from skillratchet.archive import connections, datasets, leases, skills, trials
from skillratchet.archive.leases import Lease
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import DatasetRow, Generation, Json, Trial
from skillratchet.datasets.review import LABELLED_BY, REVIEW
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.settings.generation import NewGeneration, TaskReview, WrittenTask


def start(scope: Scope, request: NewGeneration, by: str) -> Generation:
    """It shares its id with the trial that does the work."""
    skill = skills.get(scope, request.skill)
    connections.resolve(scope, request.model)
    trial = trials.enqueue_alone(scope, "generation", skill.id, {})
    asked = request.model_dump(exclude={"skill"})
    return scope.add(
        Generation(id=trial.id, skill_id=skill.id, version=skill.version, created_by=by, **asked)
    )


def get(scope: Scope, id: str) -> Generation:
    return scope.get(Generation, f"generation {id!r}", Generation.id == id)


def unreviewed(scope: Scope, window: Window) -> Page[Generation]:
    query = scope.select(Generation).where(Generation.dataset_id.is_(None))
    return scope.page(query, window, Generation.created_at.desc())


def trial_of(scope: Scope, generation: Generation) -> Trial | None:
    return scope.find(Trial, Trial.id == generation.id)


def tasks_of(generation: Generation) -> list[WrittenTask]:
    return [WrittenTask.model_validate(task) for task in generation.written.get("tasks", ())]


def add_tasks(scope: Scope, lease: Lease, tasks: Sequence[WrittenTask], usd: float | None) -> None:
    """One call's worth, so that a worker that dies loses no more than that."""
    leases.write(scope.session, lease)
    generation = get(scope, lease.id)
    generation.written = {"tasks": [t.model_dump() for t in (*tasks_of(generation), *tasks)]}
    generation.calls += 1
    generation.usd = None if usd is None else (generation.usd or 0) + usd


def review(scope: Scope, generation: Generation, reviews: Sequence[TaskReview]) -> DatasetRow:
    """The result is read as any upload is, so it gets the same checks and splits."""
    scope.session.refresh(generation, with_for_update={"of": Generation})
    tasks, trial = tasks_of(generation), trial_of(scope, generation)
    if generation.dataset_id:
        raise ConflictError("These tasks have been reviewed.")
    if trial and not trial.finished:
        raise ConflictError("The model is still writing these tasks.")
    if len(reviews) != len(tasks):
        raise BadInputError(f"Review each of the {len(tasks)} tasks, and not {len(reviews)}.")
    rows = [
        _row(number, task, chosen) | {LABELLED_BY: generation.model}
        for number, (task, chosen) in enumerate(zip(tasks, reviews, strict=True), 1)
    ]
    name = f"{generation.skill.name}-generated.json"
    stored = datasets.store(scope, name, datasets.read(scope, name, json.dumps(rows).encode()))
    generation.dataset_id = stored.id
    return stored


def discard(scope: Scope, generation: Generation) -> None:
    """A worker that is still writing stops after its call in flight."""
    if generation.dataset_id:
        raise ConflictError("These tasks have been reviewed.")
    scope.session.delete(generation)


def _row(number: int, task: WrittenTask, chosen: TaskReview) -> Json:
    if (chosen.review == "correct") != (chosen.correction not in (None, task)):
        raise BadInputError(f"Task {number}: `correct` takes a changed task, and no other does.")
    if not (task := chosen.correction or task).complete:
        raise BadInputError(f"Task {number} needs an input, and an expected answer or a rubric.")
    return task.model_dump(exclude_defaults=True) | {REVIEW: chosen.review}
