"""Datasets and their tasks."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Json

from app.api.replies import Listing, View, listing
from app.dependencies import ArchiveDep, CallerDep, ScopeDep, WindowDep
from skillratchet.archive import datasets
from skillratchet.archive.datasets import DatasetSummary
from skillratchet.datasets import Split, Task

router = APIRouter(prefix="/datasets", tags=["datasets"])

Columns = Annotated[
    Json[dict[str, str]] | None, Form(description='As JSON: {"input": "Message", …}.')
]


class DatasetView(View):
    id: str
    name: str
    summary: DatasetSummary
    created_at: datetime


@router.post("", status_code=201)
def upload_dataset(
    file: UploadFile, archive: ArchiveDep, caller: CallerDep, columns: Columns = None
) -> DatasetView:
    """A bad file is refused with its row and cause, and nothing is stored."""
    name = file.filename or "tasks.csv"
    with archive.scope(caller.project_id) as scope:  # reading a large file must not block writers
        dataset = datasets.read(scope, name, file.file.read(), columns)
    with archive.scope(caller.project_id, write=True) as scope:
        return DatasetView.model_validate(datasets.store(scope, name, dataset))


@router.get("")
def list_datasets(scope: ScopeDep, window: WindowDep) -> Listing[DatasetView]:
    return listing(datasets.page(scope, window), window, DatasetView.model_validate)


@router.get("/{id}")
def get_dataset(id: str, scope: ScopeDep) -> DatasetView:
    return DatasetView.model_validate(datasets.get(scope, id))


@router.get("/{id}/tasks")
def list_tasks(
    id: str, scope: ScopeDep, window: WindowDep, split: Split | None = None
) -> Listing[Task]:
    found = datasets.task_page(scope, datasets.get(scope, id), split, window)
    return listing(found, window, lambda task: task)
