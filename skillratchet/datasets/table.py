"""What every file format is read into, and the limits on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from pydantic import JsonValue

from skillratchet.datasets.columns import USUAL_NAMES, Columns, plain
from skillratchet.errors import BadInputError
from skillratchet.skills.packing import Limits
from skillratchet.skills.plain_yaml import MAX_VALUES

DATASET_LIMITS = Limits("dataset", megabytes=200, files=10_000)
MAX_TASKS = 200_000
MAX_COLUMNS = 1_000
MAX_CELLS = MAX_VALUES
HEADER_SEARCH_ROWS = 50

Row = dict[str, JsonValue]

_KNOWN_NAMES = {plain(name) for names in USUAL_NAMES.values() for name in names}


@dataclass
class Table:
    source: str  # the file, or the part of one, as messages name it
    unit: str  # what its rows are called: row, line or item
    header: list[str]
    rows: list[tuple[int, Row]]
    split: str = ""  # given by the name of its file, folder, sheet or key
    path: str = ""  # of its file in the upload
    wrapper: str = ""  # the key that held its list
    unread: int = 0  # the first row with text to the right of the named columns


def check_task_count(count: int) -> None:
    if count > MAX_TASKS:
        raise BadInputError(f"The dataset is over the limit of {MAX_TASKS:,} tasks.")


def check_cell_count(source: str, count: int) -> None:
    if count > MAX_CELLS:
        raise BadInputError(f"{source} is over the limit of {MAX_CELLS:,} values.")


def check_column_count(source: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise BadInputError(f"{source} is over the limit of {MAX_COLUMNS:,} columns.")


def table_from_grid(source: str, grid: Iterable[Sequence[str]], columns: Columns) -> Table:
    """Find the header, under any title, and name the cells of the rows below it."""
    filled = ((number, cells) for number, cells in enumerate(grid, 1) if "".join(cells).strip())
    top = list(islice(filled, HEADER_SEARCH_ROWS))
    if not top:
        return Table(source, "row", [], [])
    at = max(range(len(top)), key=lambda index: _header_rank(top[index][1], columns))
    check_column_count(source, sum(map(bool, top[at][1])))
    header = _distinct(source, [cell.strip() for cell in top[at][1]])
    return _table(source, header, chain(top[at + 1 :], filled))


def _header_rank(cells: Sequence[str], columns: Columns) -> tuple[int, int]:
    """A header names an input and an answer. Failing that, it is the first row of two cells."""
    return min(columns.header_score(cells), 2), min(sum(bool(cell.strip()) for cell in cells), 2)


def _distinct(source: str, header: list[str]) -> list[str]:
    seen: set[str] = set()
    for index, name in enumerate(header):
        if name and plain(name) in seen:
            if plain(name) in _KNOWN_NAMES:
                raise BadInputError(f"{source} has two columns named {name!r}. Rename one.")
            header[index] = f"{name} ({index + 1})"
        seen.add(plain(name))
    return header


def _table(source: str, header: list[str], lines: Iterable[tuple[int, Sequence[str]]]) -> Table:
    table = Table(source, "row", [name for name in header if name], [])
    width = max(index + 1 for index, name in enumerate(header) if name)
    values = 0
    for number, cells in lines:
        if len(cells) > width and "".join(cells[width:]).strip():
            if "".join(cells[len(header) :]).strip():
                raise BadInputError(
                    f"{source}, row {number}: there are {len(cells)} cells, but the header has "
                    f"{width}. Put double quotes around text that holds the separator."
                )
            table.unread = table.unread or number
        if cells[0].strip() == header[0] and [cell.strip() for cell in cells] == header:
            continue  # files that were joined end to end repeat their header
        row: Row = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        table.rows.append((number, row))
        check_task_count(len(table.rows))
        check_cell_count(source, values := values + len(row))
    return table
