"""Having tasks written for a skill, and reviewing them."""

from collections.abc import Mapping

from fastapi import APIRouter, Response

from app.api import generations as api
from app.dependencies import CallerDep, ScopeDep
from app.pages.new_run import CHOICES, model_choices
from app.pages.screen import FieldsDep, ScreenDep, parsed
from skillratchet.archive import skills
from skillratchet.archive.tables import Json
from skillratchet.errors import BadInputError
from skillratchet.settings.generation import GenerationReview, NewGeneration, WrittenTask

router = APIRouter(prefix="/generations")


@router.get("")
def new_generation_page(screen: ScreenDep, scope: ScopeDep, skill: str = "") -> Response:
    return screen.show(
        "new_generation",
        skills={each.id: each.name for each in skills.page(scope, CHOICES).items},
        skill=skill,
        fields=NewGeneration.model_fields,
        models=model_choices(scope),
    )


@router.post("")
def start(screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep) -> Response:
    started = api.start_generation(parsed(NewGeneration, fields), scope, caller)
    return screen.go(f"/generations/{started.id}")


@router.get("/{id}")
def generation_page(id: str, screen: ScreenDep, scope: ScopeDep) -> Response:
    found = api.get_generation(id, scope)
    if found.dataset_id:
        return screen.go(f"/datasets/{found.dataset_id}")
    return screen.show("generation", found=found)


@router.post("/{id}/review")
def review(
    id: str, screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep
) -> Response:
    written = api.get_generation(id, scope).tasks
    tasks = [_review_of(number, task, fields) for number, task in enumerate(written, 1)]
    dataset = api.review_generation(id, parsed(GenerationReview, {"tasks": tasks}), scope, caller)
    return screen.go(f"/datasets/{dataset.id}")


@router.post("/{id}/discard")
def discard(id: str, screen: ScreenDep, caller: CallerDep, scope: ScopeDep) -> Response:
    api.discard_generation(id, scope, caller)
    return screen.go("/datasets")


def _review_of(number: int, task: WrittenTask, fields: Mapping[str, str]) -> Json:
    """A task that is kept with other text has been corrected."""
    if not (choice := fields.get(f"{number}.review")):
        raise BadInputError(f"Keep or drop task {number}.")
    typed = {name: _lines(fields.get(f"{number}.{name}", "")) for name in WrittenTask.model_fields}
    corrected = choice == "keep" and typed != {name: _lines(text) for name, text in task}
    return {"review": "correct", "correction": typed} if corrected else {"review": choice}


def _lines(text: str) -> str:
    """A browser sends every line break as CRLF."""
    return "\n".join(text.splitlines())
