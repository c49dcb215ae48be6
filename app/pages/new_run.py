"""Starting a run: from nothing, from an example, or from an earlier run."""

from fastapi import APIRouter, Request, Response

from app.api import examples
from app.api import runs as api
from app.dependencies import ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import FieldsDep, ScreenDep, parsed
from app.pages.settings_form import SettingsForm
from skillratchet.archive import Scope, connections, datasets, history, runs, skills
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Json
from skillratchet.errors import BadInputError
from skillratchet.settings.run import RunSettings

router = APIRouter(prefix="/runs")

FORM = SettingsForm(RunSettings)
CHOICES = Window(1000)


@router.get("/new")
def new_run_page(
    request: Request,
    screen: ScreenDep,
    scope: ScopeDep,
    example: str = "",
    copy: str = "",
    version: str = "",
) -> Response:
    """`copy` names a run, and `version=best` goes on from its best version."""
    recent = [run.target for run in history.search(scope, history.RunFilter(), Window(20)).items]
    settings: Json = {"target": recent[0]} if recent else {}
    if example or copy:
        settings |= examples.settings_of(example) if example else _copied(scope, copy, version)
    values = FORM.fill(settings) | dict(request.query_params)
    if copy:
        values["version"] = settings["version"]
    return screen.show(
        "new_run",
        inputs=FORM.inputs,
        values=values,
        recent=dict.fromkeys(recent),
        skills=skills.page(scope, CHOICES).items,
        datasets=datasets.page(scope, CHOICES).items,
        connections=connections.page(scope, CHOICES).items,
    )


@router.post("/estimate")
def estimate(
    screen: ScreenDep, caller: CallerDep, fields: FieldsDep, archive: ArchiveDep
) -> Response:
    """Asked at every change, so a form that is not yet complete is no error."""
    plan, problem = None, None
    try:
        plan = api.estimate_run(_settings(fields), caller, archive) if "target" in fields else None
    except BadInputError as error:
        problem = str(error)
    return screen.show("estimate", plan=plan, problem=problem)


@router.post("")
def start(screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep) -> Response:
    return screen.go(f"/runs/{api.start_run(_settings(fields), scope, caller).id}")


def _settings(fields: dict[str, str]) -> RunSettings:
    """One menu chooses the skill and its version, as SKILL or SKILL@VERSION."""
    skill, _, version = fields.get("skill", "").partition("@")
    return parsed(RunSettings, FORM.read(fields) | {"skill": skill, "version": version or None})


def _copied(scope: Scope, id: str, version: str) -> Json:
    run = runs.get(scope, id)
    settings: Json = run.settings | {
        "version": run.best_version if version == "best" else run.seed_version
    }
    if settings["harness"]["choices"] == run.dataset.summary["labels"]:  # they may not fit another
        settings["harness"] = settings["harness"] | {"choices": "auto"}
    return settings
