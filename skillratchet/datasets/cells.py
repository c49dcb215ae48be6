"""A workbook's cells with their types, for comparing two workbooks."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from skillratchet.errors import BadInputError
from skillratchet.skills.packing import Limits, read_zip

WORKBOOK_LIMITS = Limits("workbook", megabytes=100, files=5_000)
MAX_CELLS = 5_000_000  # empty ones before a filled one in its row included
_RANGE = re.compile(r"\s*(?:(?:'((?:[^']|'')+)'|([^'!,]+))!)?([$\w:]+)\s*(?:,|$)")


class Place(NamedTuple):
    sheet: str
    row: int
    column: int

    def __str__(self) -> str:
        from openpyxl.utils import get_column_letter

        return f"{self.sheet}!{get_column_letter(self.column)}{self.row}"


class Range(NamedTuple):
    """An edge that is None is open."""

    sheet: str
    left: int | None = None
    top: int | None = None
    right: int | None = None
    bottom: int | None = None

    def holds(self, place: Place) -> bool:
        return (
            place.sheet == self.sheet
            and (self.left or 1) <= place.column <= (self.right or place.column)
            and (self.top or 1) <= place.row <= (self.bottom or place.row)
        )


@dataclass(frozen=True)
class Cells:
    sheets: list[str]
    values: dict[Place, object]  # numbers are floats, and an uncalculated formula is its text
    formulas: dict[Place, str]
    uncalculated: set[Place]


def read_cells(name: str, data: bytes) -> Cells:
    read_zip(name, data, WORKBOOK_LIMITS)
    try:
        sheets, stored = _read(data, values=True)
        _, written = _read(data, values=False)
    except BadInputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise BadInputError(f"{name} cannot be read as a workbook: {error!r}") from error
    formulas = {
        place: text
        for place, text in written.items()
        if isinstance(text, str) and text != stored.get(place)
    }
    uncalculated = formulas.keys() - stored.keys()
    values = {place: value for place, value in stored.items() if value != ""}
    return Cells(sheets, values | {p: formulas[p] for p in uncalculated}, formulas, uncalculated)


def read_ranges(text: str | None, sheets: Sequence[str]) -> list[Range]:
    """Such as `B2:B9, 'Q1 sales'!A:C`. One with no sheet is on the first. None is every cell."""
    from openpyxl.utils import range_boundaries

    if not text:
        return [Range(sheet) for sheet in sheets]
    try:
        if _RANGE.sub("", text):
            raise ValueError(text)
        ranges = [
            Range(quoted.replace("''", "'") or bare or sheets[0], *range_boundaries(cells))
            for quoted, bare, cells in _RANGE.findall(text)
        ]
    except ValueError:
        raise BadInputError(f"{text!r} is not a list of ranges such as Sheet1!A2:C9.") from None
    if unknown := [part.sheet for part in ranges if part.sheet not in sheets]:
        raise BadInputError(f"the expected workbook has no sheet {unknown[0]!r}.")
    return ranges


def _read(data: bytes, values: bool) -> tuple[list[str], dict[Place, object]]:
    from openpyxl import load_workbook  # slow to import, and few datasets need it

    warnings.filterwarnings("ignore", module="openpyxl")  # of features that it would not save
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=values)
    cells: dict[Place, object] = {}
    count = 0
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the size that a file states may be wrong
        for row in sheet.iter_rows():
            if (count := count + len(row) + 1) > MAX_CELLS:
                raise BadInputError(f"The workbook is over the limit of {MAX_CELLS:,} cells.")
            for cell in row:
                value = "" if cell.value is None and cell.data_type == "str" else cell.value
                if value is not None:
                    assert cell.row and cell.column  # only an empty cell has no place
                    place = Place(sheet.title, cell.row, cell.column)
                    cells[place] = float(value) if type(value) is int else value
    return [sheet.title for sheet in book.worksheets], cells
