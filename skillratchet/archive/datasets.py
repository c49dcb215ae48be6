"""Datasets, their tasks, and the memory of which split a task is in."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import cast

from pydantic import BaseModel
from sqlalchemy import Text, bindparam, select

from skillratchet.archive import blobs, exposure
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.sql import CHUNK, insert_columns, insert_new, refresh_statistics
from skillratchet.archive.tables import DatasetRow, Json, TaskRow, Version, new_id
from skillratchet.batches import chunks
from skillratchet.datasets import Dataset, Split, Task, load_dataset
from skillratchet.datasets.needs import documents_of, judge_questions, why_an_agent
from skillratchet.datasets.review import LABELLED_BY
from skillratchet.grading import GraderSettings, choose_grader
from skillratchet.hashing import content_key
from skillratchet.skills import estimate_tokens


class DatasetSummary(BaseModel):
    splits: dict[Split, int]
    warnings: list[str]
    columns: dict[str, str]
    labels: list[str] | None
    constant_answer: str | None
    constant_score: float | None
    grader: GraderSettings  # what the answers call for
    prompt_tokens: float  # means over tasks
    answer_tokens: float
    judged: float = 0  # questions to a judge that a task's assertions take
    needs_agent: str | None = None  # the reason
    has_files: bool = False  # other than images
    multi_turn: bool = False
    model_labelled: bool = False  # some or all of its tasks


def read(
    scope: Scope, filename: str, data: bytes, columns: Mapping[str, str] | None = None
) -> Dataset:
    """The file as this project reads it: a task seen before keeps its split."""
    return load_dataset(filename, data, columns, lambda keys: known_splits(scope, keys))


def store(scope: Scope, name: str, dataset: Dataset) -> DatasetRow:
    """The same tasks uploaded again are the same dataset."""
    dumped = [task.model_dump(mode="json", exclude_defaults=True) for task in dataset.tasks]
    row = {"project_id": scope.project_id, "id": new_id(), "hash": content_key(dumped)}
    summary = summarize(dataset).model_dump(mode="json")
    insert_new(scope.session, DatasetRow, [row | {"name": name, "summary": summary}])
    stored = scope.get(DatasetRow, "such dataset", DatasetRow.hash == row["hash"])
    if stored.id == row["id"]:
        blobs.store(scope, dataset.blobs.values())
        for positions in chunks(range(len(dumped)), 5_000):
            some = [dataset.tasks[at] for at in positions]
            columns: Json = {
                "project_id": [scope.project_id] * len(some),
                "dataset_id": [stored.id] * len(some),
                "position": positions,
                "id": [task.id for task in some],
                "key": [task.key for task in some],
                "split": [task.split for task in some],
                "task": [json.dumps(dumped[at]) for at in positions],
            }
            insert_columns(scope.session, TaskRow, columns)
        if len(dumped) > CHUNK:
            refresh_statistics(scope.session, TaskRow, "project_id", "dataset_id", "key")
    return stored


def summarize(dataset: Dataset) -> DatasetSummary:
    answer, score = dataset.constant_baseline or (None, None)
    # Labels are shown to the target, so none may come from test alone.
    known = {a for task in dataset.tasks if task.split != "test" for a in task.answers}
    some = dataset.tasks[:: len(dataset.tasks) // 500 + 1]
    return DatasetSummary(
        splits=Counter(task.split for task in dataset.tasks),
        warnings=dataset.warnings,
        columns=dataset.columns,
        labels=list(dataset.labels) if dataset.labels and known >= set(dataset.labels) else None,
        constant_answer=answer,
        constant_score=score,
        grader=choose_grader(dataset.tasks),
        prompt_tokens=fmean(estimate_tokens(task.prompt) for task in some),
        answer_tokens=fmean(estimate_tokens(task.expected or "") for task in some),
        judged=fmean(map(judge_questions, some)),
        needs_agent=why_an_agent(dataset.tasks, dataset.blobs),
        has_files=any(map(documents_of, dataset.tasks)),
        model_labelled=any(LABELLED_BY in task.metadata for task in dataset.tasks),
        multi_turn=any(task.history or task.follow_ups for task in dataset.tasks),
    )


def summary_of(dataset: DatasetRow) -> DatasetSummary:
    return DatasetSummary.model_validate(dataset.summary)


def get(scope: Scope, id: str) -> DatasetRow:
    return scope.get(DatasetRow, f"dataset {id!r}", DatasetRow.id == id)


def page(scope: Scope, window: Window) -> Page[DatasetRow]:
    return scope.page(scope.select(DatasetRow), window, DatasetRow.created_at.desc())


def tasks(scope: Scope, dataset: DatasetRow, splits: Sequence[Split]) -> list[Task]:
    query = select(TaskRow.task).where(TaskRow.dataset_id == dataset.id, TaskRow.split.in_(splits))
    return [Task.model_validate(t) for t in scope.session.scalars(query.order_by(TaskRow.position))]


def task_page(scope: Scope, dataset: DatasetRow, split: Split | None, window: Window) -> Page[Task]:
    query = select(TaskRow.task).where(TaskRow.dataset_id == dataset.id)
    found = scope.page(
        query.where(TaskRow.split == split) if split else query, window, TaskRow.position
    )
    return Page([Task.model_validate(task) for task in found.items], found.total)


def unseen_tests(scope: Scope, dataset: DatasetRow, versions: Sequence[Version]) -> list[Task]:
    """The test tasks that none of these versions may have learned from."""
    seen = set().union(*(trained_keys(scope, version) for version in versions))
    return [task for task in tasks(scope, dataset, ["test"]) if task.key not in seen]


def trained_keys(scope: Scope, version: Version) -> set[str]:
    """Tasks that may have shaped this version: all but test of its skill's earlier runs."""
    earlier = exposure.datasets_behind(scope, version)
    fitted = [id for id, to_test in earlier.items() if to_test]
    seen = TaskRow.dataset_id.in_(earlier) & (TaskRow.split != "test")
    seen |= TaskRow.dataset_id.in_(fitted)
    return set(scope.session.scalars(select(TaskRow.key).where(seen)))


def known_splits(scope: Scope, keys: Sequence[str]) -> dict[str, Split]:
    """The latest upload decides. A join would tempt the planner to walk it for each chunk."""
    uploads = select(DatasetRow.id).where(DatasetRow.project_id == scope.project_id)
    ids = scope.session.scalars(uploads.order_by(DatasetRow.created_at))
    if not (order := {id: place for place, id in enumerate(ids)}):
        return {}
    query = select(TaskRow.dataset_id, TaskRow.key, TaskRow.split).where(
        TaskRow.project_id == scope.project_id,
        TaskRow.key.in_(bindparam("keys", type_=Text)),  # hashes, so clean text
    )
    latest: dict[str, tuple[int, Split]] = {}
    for chunk in chunks(keys, CHUNK):
        for id, key, split in scope.session.connection().execute(query, {"keys": chunk}):
            found = order.get(id, len(order)), cast(Split, split)  # one may have come just now
            latest[key] = max(found, latest.get(key, found))
    return {key: split for key, (_, split) in latest.items()}
