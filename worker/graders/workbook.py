"""An agent's workbook against the expected one, cell by cell."""

import asyncio
import math

from skillratchet.datasets.cells import Cells, Place, Range, read_cells, read_ranges
from skillratchet.errors import BadInputError
from skillratchet.grading import Check, Grade, GraderSettings
from worker.graders.base import Case
from worker.graders.feedback import from_checks, quote

SHOWN_CELLS = 8
ROUNDING = 1e-9  # relative; programs add floats in different orders


async def grade_workbook(case: Case) -> Grade:
    task, path = case.task, _output_path(case)
    assert task.expected_file
    if path is None or path not in case.files:
        wanted, written = path or "one new or changed workbook", quote(list(case.outcome.files))
        return _unread(f"Expected {wanted}, but the rollout wrote {written}.")
    blobs = {"made": case.files[path], "expected": task.hidden_files[task.expected_file]}
    contents = await case.means.load_files(blobs)
    expected = await asyncio.to_thread(read_cells, task.expected_file, contents["expected"])
    try:
        made = await asyncio.to_thread(read_cells, path, contents["made"])
    except BadInputError as error:
        return _unread(str(error))
    ranges = read_ranges(task.cells, expected.sheets)
    return _compare(case.settings, expected, made, ranges).model_copy(update={"answer": path})


def _output_path(case: Case) -> str | None:
    """The one that the task names, else the only workbook written, or the only input changed."""
    written = [path for path in case.outcome.files if path.lower().endswith((".xlsx", ".xlsm"))]
    likely = [path for path in written if len(written) == 1 or path in case.task.files]
    return case.task.output_file or (likely[0] if len(likely) == 1 else None)


def _unread(detail: str) -> Grade:
    return from_checks("", [Check(name="workbook written", passed=False, detail=detail)])


def _compare(settings: GraderSettings, expected: Cells, made: Cells, ranges: list[Range]) -> Grade:
    if missing := sorted({part.sheet for part in ranges} - set(made.sheets)):
        return _unread(f"The sheet {quote(missing[0])} is missing. There are {quote(made.sheets)}.")
    filled = sorted(expected.values.keys() | made.values.keys())
    places = [place for place in filled if any(part.holds(place) for part in ranges)]
    wrong = [place for place in places if not _agree(settings, expected, made, place)]
    lines = [_difference(place, expected, made) for place in wrong[:SHOWN_CELLS]]
    detail = f"{len(wrong)} of {len(places)} cells differ. {' '.join(lines)}" if wrong else ""
    grade = from_checks("", [Check(name="cells match", passed=not wrong, detail=detail)])
    return grade.model_copy(update={"soft": 1 - len(wrong) / max(len(places), 1)})


def _agree(settings: GraderSettings, expected: Cells, made: Cells, place: Place) -> bool:
    wanted, got = expected.values.get(place), made.values.get(place)
    if isinstance(wanted, float) and isinstance(got, float):
        relative = max(settings.relative_tolerance, ROUNDING)
        return math.isclose(wanted, got, rel_tol=relative, abs_tol=settings.tolerance)
    if place in made.uncalculated or place in expected.uncalculated:
        return made.formulas.get(place) == expected.formulas.get(place)
    return type(wanted) is type(got) and wanted == got


def _difference(place: Place, expected: Cells, made: Cells) -> str:
    note = ", a formula with no stored value" if place in made.uncalculated else ""
    wanted, got = _shown(expected.values.get(place)), _shown(made.values.get(place))
    return f"{place} should be {wanted}, but is {got}{note}."


def _shown(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, float):
        return f"the number {value:.12g}"
    return f"the text {quote(value)}" if isinstance(value, str) else str(value)
