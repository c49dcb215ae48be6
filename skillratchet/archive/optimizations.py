"""Sets of optimization tasks, built from a project's past runs. They are an outer loop's data."""

from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import func, select

from skillratchet.archive import datasets, exposure, runs
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import DatasetRow, Run, Sample, Version
from skillratchet.datasets import SPLITS, Dataset, Split, Task
from skillratchet.datasets.task import Optimization
from skillratchet.errors import BadInputError
from skillratchet.gates.domains import DomainGain, by_domain
from skillratchet.gates.pairs import Pairs
from skillratchet.settings.base import Settings

# What makes a run's problem. Its models, method and caps do not.
_PROBLEM = ("skill", "version", "dataset", "harness", "grader", "metric", "these_tasks_only")
_DEALT: tuple[Split, ...] = ("train", "val", "test")


class PastRun(Settings):
    run: str = Field(description="Its seed, dataset, harness and grader make the task.")
    domain: str | None = Field(None, min_length=1, max_length=60, description="Default: its skill.")
    split: Split | None = Field(None, description="Default: as before, or else dealt by domain.")


class NewSet(Settings):
    name: str = Field("optimization tasks", min_length=1, max_length=200)
    runs: list[PastRun] = Field(min_length=1, max_length=200)


def sources(scope: Scope, window: Window) -> Page[Run]:
    """For each dataset, the last finished run that optimized a skill on it."""
    usable = (
        Run.project_id == scope.project_id,
        Run.status == "finished",
        Run.kind == "optimize",
        Run.parent_id.is_(None),
        Run.settings["harness"]["name"].as_string() != "inner-run",
        Run.settings["harness"]["frozen_skill"].as_string().is_(None),
    )
    age = func.row_number().over(partition_by=Run.dataset_id, order_by=Run.created_at.desc())
    ranked = select(Run.id, age.label("age")).where(*usable).subquery()
    latest = scope.select(Run).where(Run.id.in_(select(ranked.c.id).where(ranked.c.age == 1)))
    return scope.page(latest, window, Run.created_at.desc(), Run.id)


def store(scope: Scope, asked: NewSet) -> DatasetRow:
    past = [runs.get(scope, each.run) for each in asked.runs]
    if len({run.dataset_id for run in past}) < len(past):
        raise BadInputError("Two of the runs share a dataset, so neither could be held out.")
    tasks = [_task(run, each.domain) for run, each in zip(past, asked.runs, strict=True)]
    known = datasets.known_splits(scope, [task.key for task in tasks])
    fixed = [each.split or known.get(t.key) for each, t in zip(asked.runs, tasks, strict=True)]
    return datasets.store(scope, asked.name, Dataset(_dealt(tasks, fixed), _warnings(tasks)))


def by_dataset(scope: Scope, run: Run) -> dict[str, Task]:
    """An outer run's tasks, by the dataset that each optimizes on. Any other run has none."""
    return _by_dataset(scope, run.dataset, SPLITS) if runs.settings_of(run).is_outer else {}


def domains_on_test(scope: Scope, outer: Run) -> list[DomainGain]:
    """Its seed against its best version."""
    if not (domains := {task.id: domain_of(task) for task in by_dataset(scope, outer).values()}):
        return []
    means = select(Sample.task_id, func.avg(Sample.hard)).group_by(Sample.task_id)
    tested = means.filter_by(run_id=outer.id, split="test", error=None)
    seed, best = (
        {task: float(gain) for task, gain in scope.session.execute(tested.filter_by(version=side))}
        for side in (outer.seed_version, outer.best_version)
    )
    tolerance = runs.settings_of(outer).infinity.domain_tolerance
    return by_domain(Pairs.of(seed, best), domains, tolerance)


def was_chosen_on(scope: Scope, version: Version, dataset_id: str) -> bool:
    """Whether an outer loop may have picked this meta-skill for its gain on that dataset's test."""
    return any(
        dataset_id in _by_dataset(scope, datasets.get(scope, id), SPLITS if fitted else _DEALT[:2])
        for id, fitted in exposure.datasets_behind(scope, version).items()
    )


def domain_of(task: Task) -> str:
    return task.optimization.domain if task.optimization else ""


def _by_dataset(scope: Scope, dataset: DatasetRow, splits: Sequence[Split]) -> dict[str, Task]:
    tasks = datasets.tasks(scope, dataset, splits)
    return {str(t.optimization.settings["dataset"]): t for t in tasks if t.optimization}


def _task(run: Run, domain: str | None) -> Task:
    settings = runs.settings_of(run)
    if run.kind != "optimize" or settings.is_outer or run.settings["harness"]["frozen_skill"]:
        raise BadInputError(f"Run {run.id} did not optimize a skill for tasks.")
    problem = settings.model_dump(mode="json", include={*_PROBLEM, "repeats"})
    data = run.dataset.hash[:8]
    return Task(
        id=f"{run.skill.name}-{data}",
        # Splits go by this text. It names no skill, so a dataset stays held out with any seed.
        input=f"Optimize a skill on the dataset {run.dataset.name} ({data}).",
        optimization=Optimization(domain=domain or run.skill.name, settings=problem),
    )


def _dealt(tasks: Sequence[Task], fixed: Sequence[Split | None]) -> list[Task]:
    """Each open task goes to the split that has fewest of its domain, and then fewest of all."""
    placed = list(zip(tasks, fixed, strict=True))
    done = [task.model_copy(update={"split": split}) for task, split in placed if split]
    for task in sorted((task for task, split in placed if not split), key=_order):
        splits = [each.split for each in done]
        alike = [each.split for each in done if domain_of(each) == domain_of(task)]
        split = min(_DEALT, key=lambda split: (alike.count(split), splits.count(split)))
        done.append(task.model_copy(update={"split": split}))
    return sorted(done, key=_order)


def _order(task: Task) -> tuple[str, str]:
    return domain_of(task), task.id


def _warnings(tasks: Sequence[Task]) -> list[str]:
    if len(tasks) < len(_DEALT):
        return ["With fewer than three tasks none can be held out. Use `these_tasks_only`."]
    if len({domain_of(task) for task in tasks}) == 1:
        return ["All tasks are of one domain, so a gain says little of any other."]
    return []
