"""Finding, comparing and exporting runs."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import TypeAdapter

from app.api.replies import Listing, ZipResponse, attachment, listing
from app.comparing import ComparedMethod, ComparedRun, compare_methods, compare_runs
from app.dependencies import ScopeDep, WindowDep
from app.exports import runs_csv
from app.rendering import html
from app.run_report import EVERYTHING, step_diffs, story
from app.run_view import RunView
from skillratchet.archive import history, runs, skills
from skillratchet.archive.history import RunFilter
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Run
from skillratchet.errors import BadInputError, NotFoundError
from skillratchet.exports.methods import method_files
from skillratchet.paths import STATIC
from skillratchet.settings.groups import MOST_RUNS
from skillratchet.skills.packing import PackedFile, write_zip

router = APIRouter(prefix="/runs", tags=["history"])

FilterDep = Annotated[RunFilter, Depends()]
RunIds = Annotated[list[str], Query(alias="run", default_factory=list)]


def chosen_runs(scope: ScopeDep, ids: RunIds, tag: str = "") -> list[Run]:
    """Those named by `run`, and then those with the tag, oldest first."""
    tagged = history.search(scope, RunFilter(tag=tag), Window(MOST_RUNS + 1)).items if tag else []
    wanted = dict.fromkeys([*ids, *(run.id for run in reversed(tagged))])
    if not 2 <= len(wanted) <= MOST_RUNS:
        raise BadInputError(f"Choose from 2 to {MOST_RUNS} runs to compare.")
    return [runs.get(scope, id) for id in wanted]


ChosenRuns = Annotated[list[Run], Depends(chosen_runs)]


@router.get("")
def list_runs(scope: ScopeDep, wanted: FilterDep, window: WindowDep) -> Listing[RunView]:
    return listing(history.search(scope, wanted, window), window, RunView.of)


@router.get("/export.{format}", response_class=Response)
def export_runs(format: Literal["csv", "json"], scope: ScopeDep, wanted: FilterDep) -> Response:
    """Every run that the filters match."""
    found = [RunView.of(run) for run in history.search(scope, wanted, Window(10**9)).items]
    headers = attachment(f"runs.{format}")
    if format == "csv":
        return Response(runs_csv(found), headers=headers, media_type="text/csv")
    content = TypeAdapter(list[RunView]).dump_json(found)
    return Response(content, headers=headers, media_type="application/json")


@router.get("/compare")
def compare(scope: ScopeDep, chosen: ChosenRuns) -> list[ComparedRun]:
    return compare_runs(scope, chosen)


@router.get("/compare/methods")
def compare_by_method(scope: ScopeDep, chosen: ChosenRuns) -> list[ComparedMethod]:
    return compare_methods(scope, chosen)


@router.get("/{id}/report.html", response_class=HTMLResponse)
def download_report(id: str, scope: ScopeDep) -> HTMLResponse:
    """One file that needs no server, no login and no network."""
    run = runs.get(scope, id)
    diffs = {s.number: step_diffs(scope, s) for s in runs.steps(scope, run, EVERYTHING).items}
    styles = Markup("".join(path.read_text() for path in sorted(STATIC.glob("*.css"))))
    response = html("report", base=None, styles=styles, diffs=diffs, **story(scope, run))
    response.headers.update(attachment(f"run-{run.id}.html"))
    return response


@router.get("/{id}/method.zip", response_class=ZipResponse)
def download_method_files(id: str, scope: ScopeDep) -> ZipResponse:
    """The files that a published method's own users expect, such as evolver's results.tsv."""
    run = runs.get(scope, id)
    steps = [step.model_dump(mode="json") for step in runs.steps(scope, run, EVERYTHING).items]
    files = method_files(
        RunView.of(run).model_dump(mode="json"), steps, partial(skills.load, scope)
    )
    if not files:
        raise NotFoundError("This run's method has written no files of its own.")
    zipped = write_zip({path: PackedFile(content) for path, content in files.items()})
    return ZipResponse(zipped, headers=attachment(f"run-{run.id}.zip"))
