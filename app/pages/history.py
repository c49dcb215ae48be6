"""The shared history of runs."""

from fastapi import APIRouter, Response

from app import charts
from app.api import history as api
from app.dependencies import ScopeDep
from app.pages.new_run import FORM
from app.pages.screen import PageDep, ScreenDep
from skillratchet.archive import history

router = APIRouter(prefix="/runs")
router.get("/export.{format}")(api.export_runs)
router.get("/{id}/report.html")(api.download_report)
router.get("/{id}/method.zip")(api.download_method_files)


@router.get("")
def history_page(
    screen: ScreenDep, scope: ScopeDep, wanted: api.FilterDep, window: PageDep
) -> Response:
    found, choices = api.list_runs(scope, wanted, window), history.choices(scope)
    return screen.show("history", found=found, window=window, wanted=dict(wanted), choices=choices)


@router.get("/compare")
def compare_page(
    screen: ScreenDep, scope: ScopeDep, chosen: api.ChosenRuns, by: str = ""
) -> Response:
    rows, methods = api.compare(scope, chosen), api.compare_by_method(scope, chosen)
    filled = [FORM.fill(row.run.settings.model_dump(mode="json")) for row in rows]
    settings = {
        name: [fields.get(name, known.default) for fields in filled]
        for name, known in FORM.inputs.items()
        if name not in ("skill", "dataset", "version", "method", "target")
    }
    differing = {name: values for name, values in settings.items() if len(set(values)) > 1}
    priced = all(row.usd for row in rows if row.run.test)
    chart = charts.gain_chart(rows, methods, by_cost=priced and by != "rollouts")
    return screen.show(
        "compare", rows=rows, methods=methods, chart=chart, priced=priced, differing=differing
    )
