"""From a table's rows to the fields of tasks, before ids and splits are settled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_uppercase

from pydantic import JsonValue

from skillratchet.datasets.agent_fields import Fields, agent_fields, conversation
from skillratchet.datasets.cell_values import as_items, as_text
from skillratchet.datasets.columns import AGENT_NAMES, GRADED_BY, choice_columns, plain
from skillratchet.datasets.files import Attachments
from skillratchet.datasets.problems import check_problem
from skillratchet.datasets.table import Row, Table
from skillratchet.datasets.task import key_of, prompt_of
from skillratchet.errors import BadInputError

LETTERED = re.compile(r"\(?([A-Z])[.):]\s+(.+)", re.DOTALL)


@dataclass(slots=True)
class Draft:
    where: str
    key: str
    id: str
    input: str
    answers: tuple[str, ...]
    context: str
    choices: tuple[str, ...]
    rubric: str
    split: str
    metadata: Row
    fields: Fields  # the rarer ones, by their names in a Task


def draft_tasks(table: Table, columns: Mapping[str, str], attachments: Attachments) -> list[Draft]:
    reader = _RowReader(table, columns, attachments)
    return [reader.draft(f"{table.source}, {table.unit} {n}", row) for n, row in table.rows]


class _RowReader:
    def __init__(self, table: Table, columns: Mapping[str, str], attachments: Attachments) -> None:
        self._columns, self._attachments, self._path = columns, attachments, table.path
        self._plain = not (
            columns.keys() & AGENT_NAMES.keys() or attachments.requirements(table.path)
        )
        # There, `expected_output` describes a good result and is not the result itself.
        self._describes = table.path.lower().endswith("evals.json") or table.wrapper == "evals"
        self._split = table.split
        self._choice_columns = [] if "choices" in columns else choice_columns(table.header)
        self._used = {*columns.values(), *self._choice_columns}
        self._lists_answers = plain(columns.get("expected", "")) == "answers"

    def draft(self, where: str, row: Row) -> Draft:
        try:
            return self._draft(where, row)
        except BadInputError as error:
            raise BadInputError(f"{where}: {error}") from None

    def _draft(self, where: str, row: Row) -> Draft:
        cells = {field: row.get(column) for field, column in self._columns.items()}
        (text, history), context = conversation(cells["input"]), _passages(cells.get("context"))
        answers, rubric = self._answers(cells), _passages(cells.get("rubric"))
        if not text:
            raise BadInputError(f"the input ({self._columns['input']!r}) is empty.")
        fields = {} if self._plain else agent_fields(cells, self._path, text, self._attachments)
        if history:
            fields["history"] = history
        if self._describes and answers and not (rubric or "assertions" in fields):
            rubric, answers = answers[0], ()
        if self._columns.keys().isdisjoint(GRADED_BY):
            check_problem("the input", text)
        elif not answers and not rubric and fields.keys().isdisjoint(GRADED_BY):
            column = next(self._columns[name] for name in GRADED_BY if name in self._columns)
            raise BadInputError(f"{column!r} is empty, so the task cannot be graded.")
        choices = self._choices(row, cells)
        further = history, fields.get("follow_ups", ()), fields.get("files", {}).values()
        return Draft(
            where=where,
            key=key_of(prompt_of(context, text, choices), *further),
            id=as_text(cells.get("id")),
            input=text,
            answers=answers,
            context=context,
            choices=choices,
            rubric=rubric,
            split=as_text(cells.get("split")) or self._split,
            metadata=self._metadata(row),
            fields=fields,
        )

    def _answers(self, cells: Row) -> tuple[str, ...]:
        expected = cells.get("expected")
        found = as_items(expected) if self._lists_answers else [as_text(expected)]
        if "alternatives" in cells:
            found += as_items(cells["alternatives"], separated=True)
        return tuple(dict.fromkeys(filter(None, found)))

    def _choices(self, row: Row, cells: Row) -> tuple[str, ...]:
        if self._choice_columns:
            choices = [as_text(row.get(column)) for column in self._choice_columns]
        elif "choices" in cells:
            choices = as_items(cells["choices"], separated=True)
        else:
            return ()
        while choices and not choices[-1]:
            choices.pop()
        if choices and not (all(choices) and 2 <= len(choices) <= len(ascii_uppercase)):
            raise BadInputError(
                "there must be 2 to 26 choices, none empty: a list, or one a line, or split by |."
            )
        return _without_letters(choices)

    def _metadata(self, row: Row) -> Row:
        return {
            as_text(name): text if isinstance(cell, str) else cell
            for name, cell in row.items()
            if name not in self._used and (text := as_text(cell))
        }


def _without_letters(choices: list[str]) -> tuple[str, ...]:
    """The prompt letters the choices, so letters that the file gave them would show twice."""
    found = [LETTERED.fullmatch(choice) for choice in choices]
    if all(match and match[1] == ascii_uppercase[at] for at, match in enumerate(found)):
        return tuple(match[2] for match in found if match)
    return tuple(choices)


def _passages(cell: JsonValue) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return "\n\n".join(map(as_text, cell))
    return as_text(cell)
