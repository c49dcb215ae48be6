"""The fields that only some tasks have: files, assertions, triggers and further turns."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import JsonValue, TypeAdapter, ValidationError

from skillratchet.datasets.cell_values import as_items, as_text, parsed
from skillratchet.datasets.cells import read_cells, read_ranges
from skillratchet.datasets.files import Attachments
from skillratchet.datasets.table import Row
from skillratchet.datasets.task import Assertion, AssertionType, Setup, Turn
from skillratchet.errors import BadInputError
from skillratchet.patterns import read_pattern
from skillratchet.skills.packing import check_path

Fields = dict[str, Any]  # of a Task
_BOOLEAN = TypeAdapter(bool)
_TURNS = TypeAdapter(list[Turn])


def agent_fields(cells: Row, source: str, prompt: str, attachments: Attachments) -> Fields:
    """Those that the row has. `source` is the path of its file in the upload."""
    assertions = [*_assertions(cells.get("assertions")), *_assertions(cells.get("expectations"))]
    hidden = {
        assertion.value: attachments.find_file(source, assertion.value)
        for assertion in assertions
        if assertion.type == "script_check"
    }
    fields: Fields = {"assertions": tuple(assertions)}
    if expected := as_text(cells.get("expected_file")):
        hidden[expected] = found = attachments.find_file(source, expected)
        fields |= _workbook(cells, expected, attachments.files[found].content)
    references = as_items(cells.get("files"), separated=True)
    packages = as_items(cells.get("packages"), separated=True) + attachments.requirements(source)
    fields |= {
        "files": attachments.inputs(source, references, prompt, {source, *hidden.values()}),
        "hidden_files": {name: attachments.blob(path) for name, path in hidden.items()},
        "follow_ups": tuple(filter(None, as_items(cells.get("follow_ups")))),
        "setup": packages and Setup(packages=tuple(packages)),
    }
    return {name: value for name, value in fields.items() if value} | _trigger(cells)


def conversation(cell: JsonValue) -> tuple[str, tuple[Turn, ...]]:
    """The input and the turns before it, where the cell is a list of chat messages."""
    if not (isinstance(cell, list) and cell and isinstance(cell[0], dict) and "role" in cell[0]):
        return as_text(cell), ()
    try:
        *history, last = _TURNS.validate_python(cell)
    except ValidationError:
        raise BadInputError(
            "each message needs a `role` (system, user or assistant) and a text as `content`."
        ) from None
    if last.role != "user":
        raise BadInputError("the conversation must end with the user's message.")
    return as_text(last.content), tuple(
        Turn(role=t.role, content=as_text(t.content)) for t in history
    )


def _trigger(cells: Row) -> Fields:
    if not (text := as_text(cells.get("should_trigger"))):
        return {}
    try:
        return {"should_trigger": _BOOLEAN.validate_python(text)}
    except ValidationError:
        raise BadInputError(f"should_trigger is true or false, not {text[:40]!r}.") from None


def _workbook(cells: Row, expected: str, content: bytes) -> Fields:
    ranges, output = as_text(cells.get("cells")), as_text(cells.get("output_file"))
    read_ranges(ranges, read_cells(expected, content).sheets)
    if output := output.removeprefix("./"):
        check_path(output)
    return {"expected_file": expected, "output_file": output, "cells": ranges}


def _assertions(cell: JsonValue) -> Iterator[Assertion]:
    """Objects with a type, or else sentences for a judge: in a list, or one a line."""
    if isinstance(cell, str):
        cell = parsed(cell.strip())
    if isinstance(cell, str):
        cell = list(cell.splitlines())
    for item in cell if isinstance(cell, list) else [cell]:
        if isinstance(item, dict) and "type" in item:
            yield _typed(item)
        elif sentence := as_text(item.get("text", item) if isinstance(item, dict) else item):
            yield Assertion(type="expectation", value=sentence)


def _typed(item: Row) -> Assertion:
    kind, value = as_text(item["type"]).lower().replace("-", "_"), as_text(item.get("value"))
    if kind not in (kinds := get_args(AssertionType)):
        raise BadInputError(f"{kind!r:.40} is not an assertion. Choose from: {', '.join(kinds)}.")
    facts = as_items(item.get("facts") or item.get("value")) if kind == "fact_coverage" else []
    if not (any(facts) if kind == "fact_coverage" else value):
        raise BadInputError(f"its {kind} assertion is empty.")
    if kind == "regex":
        _check_pattern(value)
    elif kind == "json_schema":
        _check_schema(value)
    elif kind == "script_check":
        check_path(value := value.removeprefix("./"))
    fields = {"type": kind, "value": value, "facts": list(filter(None, facts))}
    return Assertion.model_validate(fields)


def _check_pattern(text: str) -> None:
    try:
        read_pattern(text)
    except ValueError as cause:
        raise BadInputError(f"{cause}.") from None


def _check_schema(text: str) -> None:
    from jsonschema import SchemaError, validators  # slow to import

    try:
        schema = dict(json.loads(text).items())
        validators.validator_for(schema).check_schema(schema)
    except (
        ValueError,
        AttributeError,
        TypeError,
        OverflowError,
        RecursionError,
        SchemaError,
    ) as cause:
        problem = str(cause).partition("\n")[0]
        raise BadInputError(f"its json_schema is not a valid schema: {problem}.") from None
