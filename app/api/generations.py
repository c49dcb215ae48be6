"""Tasks that a model writes for a skill that has none, and their review."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter

from app.api.datasets import DatasetView
from app.api.replies import Listing, View, listing
from app.dependencies import CallerDep, ScopeDep, WindowDep
from skillratchet.archive import Scope, events, generations, workers
from skillratchet.archive.tables import Generation
from skillratchet.settings.generation import GenerationReview, NewGeneration, WrittenTask

router = APIRouter(prefix="/generations", tags=["generations"])


class GenerationView(View):
    id: str
    skill_id: str
    model: str
    count: int
    focus: str
    usd: float | None
    dataset_id: str | None  # that its review made
    created_by: str
    created_at: datetime
    skill_name: str = ""
    # unserved: no worker takes trials
    status: Literal["running", "unserved", "awaiting_review", "reviewed", "failed"] = "failed"
    error: str | None = None  # why there are fewer tasks than `count`
    tasks: list[WrittenTask] = []


@router.post("", status_code=202)
def start_generation(body: NewGeneration, scope: ScopeDep, caller: CallerDep) -> GenerationView:
    """A worker calls the model. Ask for the generation until it awaits its review."""
    started = generations.start(scope, body, caller.name)
    action = f"had {body.model} write tasks for {started.skill.name}"
    events.record(scope, caller.name, action, f"generations/{started.id}")
    return _view(scope, started)


@router.get("")
def list_generations(scope: ScopeDep, window: WindowDep) -> Listing[GenerationView]:
    """Those that no one has reviewed."""
    return listing(generations.unreviewed(scope, window), window, lambda each: _view(scope, each))


@router.get("/{id}")
def get_generation(id: str, scope: ScopeDep) -> GenerationView:
    return _view(scope, generations.get(scope, id))


@router.post("/{id}/review", status_code=201)
def review_generation(
    id: str, body: GenerationReview, scope: ScopeDep, caller: CallerDep
) -> DatasetView:
    """Keep, correct or drop each task. Only this makes a dataset that a run can use."""
    dataset = generations.review(scope, generations.get(scope, id), body.tasks)
    events.record(scope, caller.name, f"reviewed {dataset.name}", f"datasets/{dataset.id}")
    return DatasetView.model_validate(dataset)


@router.delete("/{id}", status_code=204)
def discard_generation(id: str, scope: ScopeDep, caller: CallerDep) -> None:
    generation = generations.get(scope, id)
    events.record(scope, caller.name, f"discarded the tasks written for {generation.skill.name}")
    generations.discard(scope, generation)


def _view(scope: Scope, generation: Generation) -> GenerationView:
    trial = generations.trial_of(scope, generation)
    view = GenerationView.model_validate(generation)
    view.skill_name, view.tasks = generation.skill.name, generations.tasks_of(generation)
    view.error = trial.error["message"] if trial and trial.error else None
    if generation.dataset_id:
        view.status = "reviewed"
    elif trial and not trial.finished:
        served = trial.queue in workers.served_queues(scope.session)
        view.status = "running" if served else "unserved"
    elif view.tasks:
        view.status = "awaiting_review"
    return view
