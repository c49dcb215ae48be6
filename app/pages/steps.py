"""Inside a run: one step, the grid of tasks, and a task's traces."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api import rollouts as api
from app.dependencies import ScopeDep
from app.pages.screen import PageDep, ScreenDep
from app.run_report import step_diffs
from app.run_view import RunView
from skillratchet.archive import results, runs
from skillratchet.archive.scope import Window
from skillratchet.datasets import SPLITS, Split
from skillratchet.errors import NotFoundError

router = APIRouter(prefix="/runs/{id}")
router.get("/rollouts/{key}/files/{path:path}")(api.download_file)

TASKS_NAMED = 40  # in each list of fixed or broken tasks
ROLLOUTS_SHOWN = 10  # of one version on one task


@router.get("/steps/{number}")
def step_page(id: str, number: int, screen: ScreenDep, scope: ScopeDep) -> Response:
    run = runs.get(scope, id)
    step, view = runs.step(scope, run, number), RunView.of(run)
    lists = [ids for d in step.decisions for ids in (d.fixed, d.broken)]
    named = {id for ids in (*lists, *(e.evidence for e in step.edits)) for id in ids[:TASKS_NAMED]}
    return screen.show(
        "step",
        run=view,
        scale=view.scale,
        step=step,
        diffs=step_diffs(scope, step),
        tasks=results.tasks_by_id(scope, run.dataset_id, list(named)),
        tasks_named=TASKS_NAMED,
    )


@router.get("/tasks")
def grid_page(
    id: str,
    screen: ScreenDep,
    scope: ScopeDep,
    window: PageDep,
    split: Split | None = None,
    changed: bool = False,
) -> Response:
    run = runs.get(scope, id)
    view, splits = RunView.of(run), [s for s in SPLITS if s in run.dataset.summary["splits"]]
    splits = ["train", "val", "test"] if view.settings.these_tasks_only else splits
    split = split or view.settings.split
    grid = api.get_grid(id, scope, window, split, changed)
    filters = {"split": split, "splits": splits, "changed": changed, "window": window}
    return screen.show("grid", run=view, scale=view.scale, grid=grid, **filters)


@router.get("/trace")
def trace_page(
    id: str,
    task: str,
    screen: ScreenDep,
    scope: ScopeDep,
    version: Annotated[list[str], Query(default_factory=list, max_length=2)],
) -> Response:
    """Two versions side by side. With none named, the first and the last that ran the task."""
    run = runs.get(scope, id)
    if not (found := results.tasks_by_id(scope, run.dataset_id, [task]).get(task)):
        raise NotFoundError(f"This run has no task {task!r}.")
    split = None if run.settings["these_tasks_only"] else found.split
    samples = runs.samples(scope, run, Window(5000), task_id=task, split=split).items
    ran = sorted(dict.fromkeys(s.version for s in samples), key=lambda v: v != run.seed_version)
    sides = {
        side: [sample for sample in samples if sample.version == side][:ROLLOUTS_SHOWN]
        for side in version or ran[:1] + ran[-1:]
    }
    keys = [sample.rollout_key for side in sides.values() for sample in side]
    view, outcomes = RunView.of(run), results.outcomes(scope, run, keys)
    return screen.show(
        "trace", run=view, scale=view.scale, task=found, sides=sides, ran=ran, outcomes=outcomes
    )
