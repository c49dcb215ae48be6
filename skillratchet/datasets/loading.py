"""Reading a dataset from an upload, a file or a folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from skillratchet.datasets.advice import dataset_warnings, duplicate_warnings
from skillratchet.datasets.choices import settle_choices
from skillratchet.datasets.columns import Columns
from skillratchet.datasets.dataset import Dataset
from skillratchet.datasets.drafts import Draft, draft_tasks
from skillratchet.datasets.formats import Reader
from skillratchet.datasets.problems import is_problem
from skillratchet.datasets.review import reviewed
from skillratchet.datasets.splits import KnownSplits, assign_splits
from skillratchet.datasets.table import DATASET_LIMITS, check_task_count
from skillratchet.datasets.task import Split, Task
from skillratchet.errors import BadInputError
from skillratchet.skills.packing import read_file, read_folder, write_zip

_ID_LENGTH = 12
_MAX_ID = 500  # PostgreSQL indexes no more than about 2,700 bytes


def load_dataset(
    filename: str,
    data: bytes,
    columns: Mapping[str, str] | None = None,
    known_splits: KnownSplits | None = None,
) -> Dataset:
    """Read an upload, or refuse it with the row and the cause.

    `columns` maps a task's field to the file's column. `known_splits(keys)` gives the splits that
    are remembered for those task keys.
    """
    warnings: list[str] = []
    drafts, matched, blobs = _read(filename, data, Columns(columns or {}), warnings)
    drafts = reviewed(drafts, warnings)
    settle_choices(drafts, warnings)
    _settle_ids(drafts, warnings)
    splits = assign_splits(drafts, known_splits, warnings)
    warnings += duplicate_warnings(drafts)
    tasks = [_task(draft, splits[draft.key]) for draft in drafts]
    dataset = Dataset(tasks, list(dict.fromkeys(warnings)), matched, blobs)
    dataset.warnings.extend(dataset_warnings(dataset))
    return dataset


def read_dataset(path: Path, columns: Mapping[str, str] | None = None) -> Dataset:
    return load_dataset(*pack_dataset(path), columns)


def pack_dataset(path: Path) -> tuple[str, bytes]:
    """The name and bytes to upload: a file as it is, or a folder as a zip."""
    if path.name.lower() == "evals.json" and path.is_file() and (path.parent / "files").is_dir():
        path = path.parent
    if path.is_dir():
        return f"{path.resolve().name}.zip", write_zip(read_folder(path, DATASET_LIMITS))
    return path.name, read_file(path, DATASET_LIMITS)


def _read(
    filename: str, data: bytes, columns: Columns, warnings: list[str]
) -> tuple[list[Draft], dict[str, str], dict[str, bytes]]:
    reader = Reader(columns, warnings)
    tables = [table for table in reader.tables(filename, data) if table.rows]
    if not tables and not reader.ready_made:
        raise BadInputError(f"{filename} holds no tasks.")
    check_task_count(sum(len(table.rows) for table in tables))
    drafts = reader.ready_made
    matched: dict[str, str] = {}
    for table in tables:
        if table.unread:
            warnings.append(
                f"{table.source}, row {table.unread}: text in a column with no name was not read. "
                "If it belongs to the cell before it, put double quotes around the two."
            )
        problems = next((name for name, cell in table.rows[0][1].items() if is_problem(cell)), None)
        found = columns.match(table.source, table.header, warnings, problems)
        drafts += draft_tasks(table, found, reader.attachments)
        matched = found | matched
    return drafts, matched, reader.attachments.blobs


def _settle_ids(drafts: Sequence[Draft], warnings: list[str]) -> None:
    """An id that is taken gets a number after it."""
    stated = Counter(draft.id for draft in drafts if draft.id)
    if repeated := [name for name, count in stated.items() if count > 1]:
        warnings.append(f"Ids that repeat, such as {repeated[0][:60]!r}, were given a number.")
    taken: set[str] = set()
    copies: Counter[str] = Counter()
    for draft in drafts:
        if len(draft.id) > _MAX_ID:
            raise BadInputError(f"{draft.where}: the id is over {_MAX_ID} characters long.")
        name = base = draft.id or draft.key[:_ID_LENGTH]
        while name in taken or (name != draft.id and name in stated):
            copies[base] += 1
            name = f"{base}-{copies[base] + 1}"
        taken.add(name)
        draft.id = name


def _task(draft: Draft, split: Split) -> Task:
    return Task(
        id=draft.id,
        input=draft.input,
        expected=draft.answers[0] if draft.answers else None,
        alternatives=draft.answers[1:],
        context=draft.context or None,
        choices=draft.choices,
        rubric=draft.rubric or None,
        split=split,
        metadata=draft.metadata,
        **draft.fields,
    )
