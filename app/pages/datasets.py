"""Datasets: uploading with a preview, and what a dataset can and cannot show."""

from contextlib import suppress

from fastapi import APIRouter, Response, UploadFile

from app.api import datasets as api
from app.api.generations import list_generations
from app.dependencies import ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import FieldsDep, PageDep, ScreenDep
from skillratchet.archive.scope import Window
from skillratchet.datasets import Split
from skillratchet.datasets.columns import USUAL_NAMES, Columns
from skillratchet.datasets.formats import Reader
from skillratchet.errors import BadInputError

router = APIRouter(prefix="/datasets")

DOUBTS_SHOWN = UNREVIEWED_SHOWN = Window(10)


@router.get("")
def datasets_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    found, unreviewed = api.list_datasets(scope, window), list_generations(scope, UNREVIEWED_SHOWN)
    return screen.show("datasets", found=found, unreviewed=unreviewed, window=window)


@router.post("/preview")
def preview(
    file: UploadFile, screen: ScreenDep, caller: CallerDep, chosen: FieldsDep, archive: ArchiveDep
) -> Response:
    """A file that is refused may need only a column mapped, so its columns are offered too."""
    found, problem = None, None
    try:
        found = api.preview_dataset(file, archive, caller, chosen)
    except BadInputError as error:
        problem = str(error)
    mapping = {"fields": USUAL_NAMES, "columns": _columns(file), "chosen": chosen}
    return screen.show("dataset_preview", preview=found, problem=problem, **mapping)


@router.post("")
def upload(
    file: UploadFile, screen: ScreenDep, caller: CallerDep, chosen: FieldsDep, archive: ArchiveDep
) -> Response:
    return screen.go(f"/datasets/{api.upload_dataset(file, archive, caller, chosen).id}")


@router.get("/{id}")
def dataset_page(
    id: str, screen: ScreenDep, scope: ScopeDep, window: PageDep, split: Split = "train"
) -> Response:
    dataset = api.get_dataset(id, scope)
    split = split if split in dataset.summary.splits else next(iter(dataset.summary.splits))
    return screen.show(
        "dataset",
        dataset=dataset,
        split=split,
        window=window,
        tasks=api.list_tasks(id, scope, window, split),
        doubts=api.list_doubts(id, scope, DOUBTS_SHOWN),
    )


def _columns(file: UploadFile) -> list[str]:
    file.file.seek(0)
    with suppress(BadInputError):
        tables = Reader(Columns({}), []).tables(api.name_of(file), file.file.read())
        return list(dict.fromkeys(column for table in tables for column in table.header))
    return []
