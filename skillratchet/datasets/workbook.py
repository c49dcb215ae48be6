"""Excel workbooks."""

import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from skillratchet.datasets.columns import Columns
from skillratchet.datasets.splits import names_a_split
from skillratchet.datasets.table import DATASET_LIMITS, MAX_CELLS, Table, table_from_grid
from skillratchet.errors import BadInputError
from skillratchet.skills.packing import PackedFile, write_zip

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>")
_STRING_USE = re.compile(rb"""\st=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,10})""")


def is_workbook(parts: Mapping[str, PackedFile]) -> bool:
    return "xl/workbook.xml" in parts


def read_workbook(
    source: str, parts: Mapping[str, PackedFile], columns: Columns, warnings: list[str]
) -> list[Table]:
    """The sheets that are named for splits, or else the first sheet that holds tasks."""
    sheets = _sheets(source, parts, columns)
    scores = {name: min(columns.header_score(t.header), 2) for name, t in sheets.items()}
    with_tasks = {name: table for name, table in sheets.items() if scores[name]}
    named = {name: table for name, table in with_tasks.items() if names_a_split(name)}
    if len(named) < 2:
        named = {name: sheets[name] for name in sorted(sheets, key=lambda n: -scores[n])[:1]}
    else:
        for name, table in named.items():
            table.split = name
    if left := [name for name in with_tasks if name not in named]:
        warnings.append(f"These sheets of {source} were not read: {', '.join(left)}.")
    return list(named.values())


def _sheets(source: str, parts: Mapping[str, PackedFile], columns: Columns) -> dict[str, Table]:
    _check_size(source, (part.content for part in parts.values()))
    # Zipped anew, so that the parser sees only the bytes that passed the limits.
    checked = io.BytesIO(write_zip(parts, zipfile.ZIP_STORED))
    tables = {}
    try:
        book = CalamineWorkbook.from_filelike(checked)
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = cells.to_python(skip_empty_area=False)
                grid = ([_cell_text(cell) for cell in row] for row in rows)
                tables[sheet.name] = table_from_grid(f"{source}, sheet {sheet.name}", grid, columns)
    except CalamineError as error:
        raise BadInputError(f"{source} is not a readable workbook: {error}.") from error
    return {name: table for name, table in tables.items() if table.header}


def _check_size(source: str, parts: Iterable[bytes]) -> None:
    """A small file can exhaust memory, since the parser fills each sheet's whole rectangle and
    copies a shared string into every cell that uses it."""
    area = 0
    lengths: list[int] = []
    uses: Counter[int] = Counter()
    for xml in parts:
        lengths += map(len, _STRING_END.split(xml)[:-1])
        uses.update(map(int, _STRING_USE.findall(xml)))
        if cells := _FILLED_CELL.findall(xml):
            column = max({letters for letters, _ in cells}, key=_column_number)
            height = max(int(number) for _, number in cells)
            if (area := area + _column_number(column) * height) > MAX_CELLS:
                raise BadInputError(
                    f"{source} is over the limit of {MAX_CELLS:,} cells: a sheet reaches column "
                    f"{column.decode()} and row {height}. Clear the stray cells."
                )
    DATASET_LIMITS.check(sum(length * uses[index] for index, length in enumerate(lengths)))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return str(cell).lower()
        case float():  # Excel keeps 15 significant digits, and shows 42 for 42.0
            return f"{Decimal(f'{cell:.15g}'):f}"
        case datetime.datetime() if cell.time() == datetime.time():
            return str(cell.date())
        case _:
            return str(cell)
