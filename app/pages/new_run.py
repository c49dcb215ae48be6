"""Starting a run: from nothing, from an example, or from an earlier run."""

from fastapi import APIRouter, Request, Response

from app.api import examples, groups
from app.api import runs as api
from app.dependencies import ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import FieldsDep, ScreenDep, listed, parsed, ticked
from app.pages.settings_form import SettingsForm
from skillratchet.archive import Scope, connections, datasets, history, runs, skills
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Json
from skillratchet.errors import BadInputError
from skillratchet.groups import comparison_runs
from skillratchet.settings.groups import MethodComparison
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
    recent = _recent_targets(scope)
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
        models=model_choices(scope),
        skills=skills.page(scope, CHOICES).items,
        datasets=datasets.page(scope, CHOICES).items,
        connections=connections.page(scope, CHOICES).items,
    )


@router.post("/estimate")
def estimate(
    screen: ScreenDep, caller: CallerDep, fields: FieldsDep, archive: ArchiveDep
) -> Response:
    """Asked at every change, so a form that is not yet complete is no error."""
    plan, problem, requests = None, None, []
    try:
        if "target" in fields:
            with archive.scope(caller.project_id) as scope:
                asked = _comparison(fields)
                requests = comparison_runs(scope, asked) if asked else [_settings(fields)]
            plan = api.estimate_run(requests[0], caller, archive)
    except BadInputError as error:
        problem = str(error)
    return screen.show("estimate", plan=plan, problem=problem, runs=len(requests))


@router.post("")
def start(screen: ScreenDep, caller: CallerDep, fields: FieldsDep, scope: ScopeDep) -> Response:
    if asked := _comparison(fields):
        return screen.go(f"/runs/compare?tag={groups.start_comparison(asked, scope, caller).tag}")
    return screen.go(f"/runs/{api.start_run(_settings(fields), scope, caller).id}")


def model_choices(scope: Scope) -> list[str]:
    priced = (
        f"{connection.name}:{model}"
        for connection in connections.page(scope, CHOICES).items
        for model in connection.prices or [""]
    )
    return list(dict.fromkeys([*_recent_targets(scope), *priced]))


def _recent_targets(scope: Scope) -> list[str]:
    return [run.target for run in history.search(scope, history.RunFilter(), Window(20)).items]


def _comparison(fields: dict[str, str]) -> MethodComparison | None:
    others, seeds = ticked(fields, "compare.methods"), listed(fields, "compare.seeds")
    if not (others or seeds):
        return None
    settings = _settings(fields)
    asked = {"methods": [settings.method, *others], "seeds": seeds or [str(settings.seed)]}
    return parsed(MethodComparison, asked | {"settings": settings})


def _settings(fields: dict[str, str]) -> RunSettings:
    """One menu chooses the skill and its version, as SKILL or SKILL@VERSION."""
    skill, _, version = fields.get("skill", "").partition("@")
    own = {name: text for name, text in fields.items() if not name.startswith("compare.")}
    return parsed(RunSettings, FORM.read(own) | {"skill": skill, "version": version or None})


def _copied(scope: Scope, id: str, version: str) -> Json:
    run = runs.get(scope, id)
    settings: Json = run.settings | {
        "version": run.best_version if version == "best" else run.seed_version
    }
    if settings["harness"]["choices"] == run.dataset.summary["labels"]:  # they may not fit another
        settings["harness"] = settings["harness"] | {"choices": "auto"}
    return settings
