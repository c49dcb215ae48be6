"""From a table's rows to the fields of tasks, before ids and splits are settled."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from pydantic import JsonValue

from skillratchet.datasets.columns import choice_columns, plain
from skillratchet.datasets.table import Row, Table
from skillratchet.datasets.task import key_of, prompt_of
from skillratchet.errors import BadInputError
from skillratchet.skills.plain_yaml import WrittenFloat, YamlError, parse_yaml

LETTERED = re.compile(r"\(?([A-Z])[.):]\s+(.+)", re.DOTALL)
# Neither can be stored in PostgreSQL or sent to a model.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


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


def draft_tasks(table: Table, columns: Mapping[str, str]) -> list[Draft]:
    reader = _RowReader(table, columns)
    return [reader.draft(f"{table.source}, {table.unit} {n}", row) for n, row in table.rows]


class _RowReader:
    def __init__(self, table: Table, columns: Mapping[str, str]) -> None:
        self._columns = columns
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
        text, context = _text(cells["input"]), _passages(cells.get("context"))
        answers, rubric = self._answers(cells), _passages(cells.get("rubric"))
        if not text:
            raise BadInputError(f"the input ({self._columns['input']!r}) is empty.")
        if not answers and not rubric:
            column = self._columns.get("expected") or self._columns["rubric"]
            raise BadInputError(f"{column!r} is empty, so the task cannot be graded.")
        choices = self._choices(row, cells)
        return Draft(
            where=where,
            key=key_of(prompt_of(context, text, choices)),
            id=_text(cells.get("id")),
            input=text,
            answers=answers,
            context=context,
            choices=choices,
            rubric=rubric,
            split=_text(cells.get("split")) or self._split,
            metadata=self._metadata(row),
        )

    def _answers(self, cells: Row) -> tuple[str, ...]:
        expected = cells.get("expected")
        found = _items(expected) if self._lists_answers else [_text(expected)]
        if "alternatives" in cells:
            found += _items(cells["alternatives"], separated=True)
        return tuple(dict.fromkeys(filter(None, found)))

    def _choices(self, row: Row, cells: Row) -> tuple[str, ...]:
        if self._choice_columns:
            choices = [_text(row.get(column)) for column in self._choice_columns]
        else:
            choices = _items(cells.get("choices"), separated=True)
        while choices and not choices[-1]:
            choices.pop()
        if choices and not (all(choices) and 2 <= len(choices) <= len(ascii_uppercase)):
            raise BadInputError(
                "there must be 2 to 26 choices, none empty: a list, or one a line, or split by |."
            )
        return _without_letters(choices)

    def _metadata(self, row: Row) -> Row:
        return {
            _text(name): text if isinstance(cell, str) else cell
            for name, cell in row.items()
            if name not in self._used and (text := _text(cell))
        }


def _text(cell: JsonValue) -> str:
    if cell is None:
        return ""
    if isinstance(cell, WrittenFloat):
        return cell.text
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if not text.isprintable():
        if bad := _NOT_TEXT.search(text):
            raise BadInputError(f"it holds the character U+{ord(bad[0]):04X}, which is not text.")
        text = text.replace("\r\n", "\n").rstrip().lstrip("\n")
        if "\n" in text:
            return text  # the first line of a block of code keeps its indent
    return text.strip()


def _without_letters(choices: list[str]) -> tuple[str, ...]:
    """The prompt letters the choices, so letters that the file gave them would show twice."""
    found = [LETTERED.fullmatch(choice) for choice in choices]
    if all(match and match[1] == ascii_uppercase[at] for at, match in enumerate(found)):
        return tuple(match[2] for match in found if match)
    return tuple(choices)


def _passages(cell: JsonValue) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return "\n\n".join(map(_text, cell))
    return _text(cell)


def _items(cell: JsonValue, *, separated: bool = False) -> list[str]:
    """A list, also as a spreadsheet's cell or a Hugging Face export holds one."""
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if isinstance(cell, dict):
        cell = cell["text"] if isinstance(cell.get("text"), list) else _values(cell)
    if isinstance(cell, list):
        return [_text(i.get("text", i) if isinstance(i, dict) else i) for i in cell]
    text = _text(cell)
    parts: Sequence[str] = text.split("\n" if "\n" in text else "|") if separated else [text]
    return [part.strip() for part in parts] if text else []


def _values(cell: Row) -> JsonValue:
    """The values of an object keyed by letters. Any other object is one structured value."""
    lettered = all(len(key) == 1 for key in cell)
    return [cell[key] for key in sorted(cell)] if lettered else cell


def _parsed(text: str) -> JsonValue:
    """YAML reads a list as JSON writes it, and as Python prints it."""
    if not text.startswith(("[", '{"', "{'")):
        return text
    try:
        return parse_yaml(_text(text), max_aliased=0)[0]
    except YamlError:
        return text
