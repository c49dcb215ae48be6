"""Datasets and their tasks."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Json

from app.api.replies import Listing, View, listing
from app.dependencies import ArchiveDep, Caller, CallerDep, ScopeDep, WindowDep
from skillratchet.archive import Archive, datasets, events, results
from skillratchet.archive.datasets import DatasetSummary
from skillratchet.archive.results import Doubt
from skillratchet.datasets import Dataset, Split, Task
from skillratchet.gates.intervals import smallest_detectable_gain

router = APIRouter(prefix="/datasets", tags=["datasets"])

PREVIEWED = 6
Columns = Annotated[
    Json[dict[str, str]] | None, Form(description='As JSON: {"input": "Message", …}.')
]


class DatasetView(View):
    id: str
    name: str
    summary: DatasetSummary
    created_at: datetime


class DatasetDetail(DatasetView):
    smallest_gain: float | None  # in pass rate, that its test split would show four times in five
    test_uses: int  # runs that have looked at it


class Preview(BaseModel):
    summary: DatasetSummary
    tasks: list[Task]  # the first few


@router.post("/preview")
def preview_dataset(
    file: UploadFile, archive: ArchiveDep, caller: CallerDep, columns: Columns = None
) -> Preview:
    """How the file would be read. Stores nothing."""
    dataset = _read(file, archive, caller, columns)
    return Preview(summary=datasets.summarize(dataset), tasks=dataset.tasks[:PREVIEWED])


@router.post("", status_code=201)
def upload_dataset(
    file: UploadFile, archive: ArchiveDep, caller: CallerDep, columns: Columns = None
) -> DatasetView:
    """A bad file is refused with its row and cause, and nothing is stored."""
    dataset = _read(file, archive, caller, columns)
    with archive.scope(caller.project_id, write=True) as scope:
        stored = datasets.store(scope, name_of(file), dataset)
        events.record(scope, caller.name, f"uploaded {stored.name}", f"datasets/{stored.id}")
        return DatasetView.model_validate(stored)


@router.get("")
def list_datasets(scope: ScopeDep, window: WindowDep) -> Listing[DatasetView]:
    return listing(datasets.page(scope, window), window, DatasetView.model_validate)


@router.get("/{id}")
def get_dataset(id: str, scope: ScopeDep) -> DatasetDetail:
    dataset = datasets.get(scope, id)
    view = DatasetView.model_validate(dataset)
    size = view.summary.splits.get("test")
    gain = smallest_detectable_gain(size) if size and view.summary.grader.name != "kernel" else None
    return DatasetDetail(
        **dict(view), smallest_gain=gain, test_uses=results.uses_of_test(scope, dataset)
    )


@router.get("/{id}/tasks")
def list_tasks(
    id: str, scope: ScopeDep, window: WindowDep, split: Split | None = None
) -> Listing[Task]:
    found = datasets.task_page(scope, datasets.get(scope, id), split, window)
    return listing(found, window, lambda task: task)


@router.get("/{id}/doubts")
def list_doubts(id: str, scope: ScopeDep, window: WindowDep) -> Listing[Doubt]:
    """Tasks outside test that every version failed in the latest runs. Check their labels."""
    return listing(results.doubts(scope, datasets.get(scope, id), window), window, lambda d: d)


def name_of(file: UploadFile) -> str:
    return file.filename or "tasks.csv"


def _read(
    file: UploadFile, archive: Archive, caller: Caller, columns: dict[str, str] | None
) -> Dataset:
    with archive.scope(caller.project_id) as scope:  # reading a large file must not block writers
        return datasets.read(scope, name_of(file), file.file.read(), columns)
