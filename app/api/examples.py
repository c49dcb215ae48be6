"""The bundled examples: folders with a run.yaml, a skill of the folder's name and a tasks file."""

from pathlib import Path

import yaml
from fastapi import APIRouter
from pydantic import BaseModel

from app.api.replies import Listing, listing
from app.dependencies import CallerDep, ScopeDep, WindowDep
from skillratchet.archive import datasets, events, skills
from skillratchet.archive.scope import Page
from skillratchet.archive.tables import Json
from skillratchet.datasets import pack_dataset
from skillratchet.errors import NotFoundError
from skillratchet.paths import EXAMPLES
from skillratchet.skills import read_skill

router = APIRouter(prefix="/examples", tags=["examples"])


class Example(BaseModel):
    name: str
    description: str


@router.get("")
def list_examples(_: CallerDep, window: WindowDep) -> Listing[Example]:
    names = sorted(_tasks_by_name())
    return listing(Page(names[window.offset :][: window.limit], len(names)), window, _described)


@router.post("/{name}", status_code=201)
def add_example(name: str, scope: ScopeDep, caller: CallerDep) -> Json:
    """Store its skill and dataset. The reply is a body for `POST /runs`."""
    settings = settings_of(name)
    filename, data = pack_dataset(_tasks_by_name()[name])
    dataset = datasets.store(scope, f"{name}/{filename}", datasets.read(scope, filename, data))
    skill = skills.upload(scope, read_skill(EXAMPLES / name / name))
    events.record(scope, caller.name, f"added the example {name}", f"skills/{skill.id}")
    return settings | {"skill": skill.id, "dataset": dataset.id}


def settings_of(name: str) -> Json:
    if name not in _tasks_by_name():
        raise NotFoundError(f"There is no example named {name!r}.")
    return yaml.safe_load((EXAMPLES / name / "run.yaml").read_bytes()) or {}


def _tasks_by_name() -> dict[str, Path]:
    return {
        tasks.parent.name: tasks
        for tasks in sorted(EXAMPLES.glob("*/tasks*"), reverse=True)
        if (tasks.parent / "run.yaml").is_file() and (tasks.parent / tasks.parent.name).is_dir()
    }


def _described(name: str) -> Example:
    return Example(name=name, description=read_skill(EXAMPLES / name / name).description)
