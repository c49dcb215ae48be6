"""Rollouts summed up by task and by version. Each query stays within a few runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Double, Select, cast, func, select
from sqlalchemy.orm import InstrumentedAttribute

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import DatasetRow, DeletedRun, Rollout, Run, Sample, TaskRow
from skillratchet.datasets import Task
from skillratchet.outcome import Outcome

RUNS_FOR_DOUBTS = 10  # the latest on a dataset
VERSIONS_FOR_A_DOUBT = 2

CellState = Literal["passed", "failed", "mixed", "error"]


@dataclass(frozen=True)
class Cell:
    """One version on one task, over its repeats."""

    state: CellState
    score: float | None
    rollouts: int
    errors: int


@dataclass(frozen=True)
class GridRow:
    task_id: str
    split: str
    input: str
    cells: dict[str, Cell]  # by version; one that was not run has none


@dataclass(frozen=True)
class Doubt:
    task: Task
    versions: int
    run_id: str


@dataclass(frozen=True)
class Movement:
    """From the seed to the best version, over the test tasks that both finished."""

    tokens: tuple[float, float]  # of a rollout
    seconds: tuple[float, float]
    changed: dict[str, tuple[float, float]]  # the scores that differ, by task


def grid(scope: Scope, run: Run, split: str | None, changed: bool, window: Window) -> Page[GridRow]:
    ids = scope.page(_grid_tasks(run, split, changed), window, "task_id")
    numbers = (func.avg(Sample.hard), func.avg(_metric(run)), func.count(Sample.hard), func.count())
    query = select(Sample.task_id, Sample.version, *numbers).where(
        Sample.run_id == run.id, Sample.task_id.in_(ids.items)
    )
    cells: dict[str, dict[str, Cell]] = defaultdict(dict)
    for id, version, hard, score, graded, count in scope.session.execute(
        query.group_by(Sample.task_id, Sample.version)
    ):
        cells[id][version] = Cell(state_of(hard), score, graded, count - graded)
    known = tasks_by_id(scope, run.dataset_id, ids.items)
    rows = [
        GridRow(id, known[id].split, known[id].input, cells[id]) for id in ids.items if id in known
    ]
    return Page(rows, ids.total)


def state_of(hard: float | None) -> CellState:
    if hard is None:
        return "error"
    return "passed" if hard >= 1 else "mixed" if hard > 0 else "failed"


def versions_run(scope: Scope, run: Run, split: str | None = None) -> list[str]:
    """In the order of their first step, with the seed first."""
    query = select(Sample.version).where(Sample.run_id == run.id).group_by(Sample.version)
    order = (
        Sample.version != run.seed_version,
        func.min(Sample.step),
        func.count(),
        Sample.version,
    )
    query = query.where(Sample.split == split) if split else query
    return list(scope.session.scalars(query.order_by(*order)))


def tasks_by_id(scope: Scope, dataset_id: str, ids: Sequence[str]) -> dict[str, Task]:
    query = scope.select(TaskRow).where(TaskRow.dataset_id == dataset_id, TaskRow.id.in_(ids))
    return {row.id: Task.model_validate(row.task) for row in scope.session.scalars(query)}


def outcomes(scope: Scope, run: Run, keys: Sequence[str]) -> dict[str, Outcome]:
    used = (Sample.rollout_key == Rollout.key) & (Sample.paid_by == Rollout.paid_by)
    query = scope.select(Rollout).join(Sample, used).where(Sample.run_id == run.id)
    found = scope.session.scalars(query.where(Rollout.key.in_(keys)))
    return {rollout.key: Outcome.model_validate(rollout.outcome) for rollout in found}


def scores_on_test(scope: Scope, run: Run, version: str) -> dict[str, float]:
    query = select(Sample.task_id, func.avg(_metric(run))).where(*_graded_on_test(run))
    query = query.where(Sample.version == version).group_by(Sample.task_id)
    return dict(scope.session.execute(query).all())


def movement_on_test(scope: Scope, run: Run) -> Movement | None:
    means = [
        func.avg(cast(measure, Double)).filter(Sample.version == version)
        for measure in (_metric(run), Sample.tokens, Sample.seconds)
        for version in (run.seed_version, run.best_version)
    ]
    by_task = select(Sample.task_id, *means).where(*_graded_on_test(run)).group_by(Sample.task_id)
    id, before, after, *costs = by_task.subquery().c
    both = (before.is_not(None), after.is_not(None))
    totals = scope.session.execute(select(*map(func.avg, costs)).where(*both)).one()
    if totals[0] is None:
        return None
    rows = scope.session.execute(select(id, before, after).where(before != after).order_by(id))
    changed = {task: (old, new) for task, old, new in rows}
    return Movement((totals[0], totals[1]), (totals[2], totals[3]), changed)


def uses_of_test(scope: Scope, dataset: DatasetRow) -> int:
    looked = select(Sample.run_id).where(Sample.run_id == Run.id, Sample.split == "test").exists()
    kept = select(func.count()).where(Run.dataset_id == dataset.id, looked)
    deleted = select(func.count()).where(DeletedRun.dataset_id == dataset.id, DeletedRun.used_test)
    return sum(scope.session.scalar(query) or 0 for query in (kept, deleted))


def doubts(scope: Scope, dataset: DatasetRow, window: Window) -> Page[Doubt]:
    """Tasks that no version passed. Test is left out: mending only its failures would flatter."""
    recent = select(Run.id).where(Run.dataset_id == dataset.id).order_by(Run.created_at.desc())
    run_ids = scope.session.scalars(recent.limit(RUNS_FOR_DOUBTS)).all()
    versions = func.count(Sample.version.distinct())
    query = (
        select(Sample.task_id, versions, func.max(Sample.run_id), func.count().over())
        .where(Sample.run_id.in_(run_ids), Sample.split != "test", Sample.error.is_(None))
        .group_by(Sample.task_id)
        .having(func.max(Sample.hard) == 0, versions >= VERSIONS_FOR_A_DOUBT)
        .order_by(versions.desc(), Sample.task_id)
    )
    rows = scope.session.execute(query.limit(window.limit).offset(window.offset)).all()
    known = tasks_by_id(scope, dataset.id, [row[0] for row in rows])
    found = [Doubt(known[id], count, run_id) for id, count, run_id, _ in rows if id in known]
    return Page(found, rows[0][3] if rows else 0)


def _graded_on_test(run: Run) -> list[ColumnElement[bool]]:
    return [Sample.run_id == run.id, Sample.split == "test", Sample.error.is_(None)]


def _metric(run: Run) -> InstrumentedAttribute[float | None]:
    return Sample.soft if run.settings["metric"] == "soft" else Sample.hard


def _grid_tasks(run: Run, split: str | None, changed: bool) -> Select[str]:
    means = select(Sample.task_id, func.avg(_metric(run)).label("score"))
    means = means.where(Sample.run_id == run.id, *([Sample.split == split] if split else []))
    cells = means.group_by(Sample.task_id, Sample.version).subquery()
    tasks = select(cells.c.task_id).group_by(cells.c.task_id)
    return tasks.having(func.min(cells.c.score) < func.max(cells.c.score)) if changed else tasks
