"""Two workbooks, cell by cell."""

import asyncio
import io
from types import SimpleNamespace

import pytest
from openpyxl import Workbook

from skillratchet.datasets import Task
from skillratchet.grading import GraderSettings
from skillratchet.outcome import Outcome
from worker.graders import grade
from worker.harnesses.traces import trace_of

EXPECTED = {"A1": "007", "B1": 0.3, "C1": True, "A2": "=B1*2"}


def workbook(cells, title="Q1, sales"):
    book, stream = Workbook(), io.BytesIO()
    book.active.title = title
    for cell, value in cells.items():
        book.active[cell] = value
    book.save(stream)
    return stream.getvalue()


def graded(made, **fields):
    blobs = {"made": made, "expected": workbook(EXPECTED)}

    async def load_files(files):
        return {path: blobs[blob] for path, blob in files.items()}

    hidden = {"expected_file": "e.xlsx", "hidden_files": {"e.xlsx": "expected"}}
    files = {"out.xlsx": {"blob": "made", "size": 1}} if made else {}
    outcome = Outcome(output="", trace=trace_of("agent", "m", []), files=files)
    task, means = (
        Task(id="t", input="q", **hidden, **fields),
        SimpleNamespace(load_files=load_files),
    )
    return asyncio.run(grade(GraderSettings(name="workbook"), task, outcome, means))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"B1": 0.1 + 0.2, "D9": ""}, "Correct."),
        ({"A1": 7}, 'A1 should be the text "007", but is the number 7.'),
        ({"B1": "0.3"}, 'B1 should be the number 0.3, but is the text "0.3".'),
        ({"C1": 1}, "C1 should be True"),
        ({"A2": None}, "A2 should be"),
        ({"B1": "=0.3"}, "a formula with no stored value"),
        ({"XFD9000": 1}, "XFD9000 should be empty"),
    ],
)
def test_a_cell_must_agree_in_type_and_value(changes, said):
    result = graded(workbook(EXPECTED | changes))
    assert said in result.feedback
    assert result.hard == (said == "Correct.")


def test_only_the_named_ranges_count():
    made = workbook(EXPECTED | {"B1": 1, "C1": 1})
    assert graded(made, cells="'Q1, sales'!A:A").hard == 1
    assert graded(made, cells="A1, $B$1:B5").soft == 0.5


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (b"", "Expected one new or changed workbook"),
        (b"a,b", "damaged"),
        (workbook(EXPECTED, "Other"), "is missing"),
    ],
    ids=["absent", "garbage", "renamed"],
)
def test_a_workbook_that_cannot_be_compared_fails(made, said):
    result = graded(made)
    assert (result.soft, said in result.feedback) == (0, True)
