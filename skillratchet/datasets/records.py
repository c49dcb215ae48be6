"""JSON, JSON Lines and YAML."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from pydantic import JsonValue

from skillratchet.datasets.columns import Columns, plain
from skillratchet.datasets.splits import names_a_split
from skillratchet.datasets.table import (
    MAX_CELLS,
    MAX_TASKS,
    Row,
    Table,
    check_cell_count,
    check_column_count,
    check_task_count,
)
from skillratchet.errors import BadInputError
from skillratchet.skills.plain_yaml import MAX_DEPTH, YamlError, parse_yaml, read_float

_WRAPPERS = ("tasks", "data", "items", "examples", "rows", "records", "evals")
_VALUE_START = re.compile(r"\S")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class _RepeatedKeyError(Exception):
    pass


def _object(pairs: list[tuple[str, JsonValue]]) -> Row:
    if len(found := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


# NaN is how pandas writes an empty cell. Raw line breaks in strings are harmless.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=read_float, parse_constant=lambda _: None, strict=False
)


def read_json(source: str, text: str, columns: Columns) -> list[Table]:
    """One value, or many in a row. JSON Lines is the second case, whatever the file is called."""
    if _most_values(text) > MAX_CELLS:  # counted first, since each takes 20 times its size
        check_cell_count(source, _most_values(_STRING.sub("", text)))
    values = list(islice(_json_values(source, text), MAX_TASKS + 1))
    if len(values) == 1:
        return _tables(source, values[0][1], columns)
    return [_table(source, "line", values)]


def read_yaml(source: str, text: str, columns: Columns) -> list[Table]:
    try:
        documents: list[JsonValue] = [
            d for d in parse_yaml(text, max_items=MAX_TASKS) if d is not None
        ]
    except YamlError as error:
        raise BadInputError(f"{source}, line {error.line}: bad YAML: {error.problem}.") from error
    return _tables(source, documents[0] if len(documents) == 1 else documents, columns)


def _most_values(text: str) -> int:
    return sum(map(text.count, ",[{"))


def _json_values(source: str, text: str) -> Iterator[tuple[int, JsonValue]]:
    line, counted, end = 1, 0, 0
    while start := _VALUE_START.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = _DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            if 1 < line < error.lineno:
                where += f", in the value that starts on line {line}"
            raise BadInputError(f"{source}, {where}: bad JSON: {_cause(error)}.") from error
        except _RepeatedKeyError as error:
            raise BadInputError(
                f"{source}, in the value that starts on line {line}: "
                f"the key {error.args[0][:60]!r} is given twice."
            ) from error
        except RecursionError as error:
            raise _too_deep(f"{source}, line {line}") from error
        except ValueError as error:
            raise BadInputError(f"{source}, line {line}: a number is too long.") from error
        yield line, value


def _cause(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    if found.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        return f"remove the comma before {found[0]}"
    return f"{error.msg}, but found {found!r}" if found else error.msg


def _tables(source: str, value: JsonValue, columns: Columns) -> list[Table]:
    """A list of tasks, an object that wraps one, lists named for splits, columns, or one task."""
    if isinstance(value, list):
        return [_table(source, "item", enumerate(value, 1))]
    if not isinstance(value, dict):
        raise BadInputError(f"{source} must hold a list of tasks.")
    if columns.header_score(value) >= 2 and (rows := _from_columns(value)):
        return [_table(source, "item", enumerate(rows, 1))]
    lists = {
        key: items
        for key, items in value.items()
        if isinstance(items, list) and items and isinstance(items[0], dict)
    }
    if not lists or columns.header_score(value) >= 2:
        return [_table(source, "item", [(1, value)])]
    if all(map(names_a_split, lists)):
        return [_table(f"{source}, {k}", "item", enumerate(v, 1), k) for k, v in lists.items()]
    keys = [key for key in lists if plain(key) in _WRAPPERS] or list(lists)
    if len(keys) > 1:
        raise BadInputError(
            f"{source} holds several lists: {', '.join(keys[:10])}. Name the right one 'tasks'."
        )
    return [replace(_table(source, "item", enumerate(lists[keys[0]], 1)), wrapper=keys[0])]


def _from_columns(value: Row) -> list[JsonValue]:
    """pandas writes each column as an object keyed by row number, and Hugging Face as a list."""
    cells: list[list[JsonValue]] = []
    numbers = next((list(column) for column in value.values() if isinstance(column, dict)), [])
    for column in value.values():
        if isinstance(column, dict) and list(column) == numbers and "".join(numbers).isdigit():
            column = list(column.values())
        if not isinstance(column, list):
            return []
        cells.append(column)
    check_task_count(len(cells[0]))
    if len(set(map(len, cells))) > 1:
        return []
    return [dict(zip(value, row, strict=True)) for row in zip(*cells, strict=True)]


def _table(
    source: str, unit: str, values: Iterable[tuple[int, JsonValue]], split: str = ""
) -> Table:
    """Keys that differ only in case or spacing are one column, under its first spelling."""
    header: dict[str, str] = {}
    rows: list[tuple[int, Row]] = []
    for number, value in values:
        if value is None or value == {}:
            continue
        where = f"{source}, {unit} {number}"
        if not isinstance(value, dict):
            raise BadInputError(f"{where}: a task must be an object, with named fields.")
        _check_depth(where, value)
        row = {header.setdefault(plain(key), key.strip()): cell for key, cell in value.items()}
        if len(row) < len(value):
            raise BadInputError(f"{where}: two keys differ only in case or punctuation.")
        rows.append((number, row))
        check_task_count(len(rows))
    check_column_count(source, len(header))
    return Table(source, unit, list(header.values()), rows, split)


def _check_depth(where: str, value: Row | list[JsonValue], depth: int = 1) -> None:
    if depth > MAX_DEPTH:
        raise _too_deep(where)
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, (dict, list)):
            _check_depth(where, child, depth + 1)


def _too_deep(where: str) -> BadInputError:
    return BadInputError(f"{where}: values are nested more than {MAX_DEPTH} deep.")
