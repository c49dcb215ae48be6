"""The JSON grader: every expected field must be there and right. Other fields are ignored."""

import json
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import regex

from skillratchet.grading import Grade, GraderSettings, normalize, read_json
from worker.graders.extraction import NoAnswerError, tagged_answer
from worker.graders.feedback import HEDGED, as_json, failed, mismatch, passed, quote
from worker.graders.numeric import is_close

_OPENING = regex.compile(r"[{\[]")
_MISSING = object()
_FAULTS_SHOWN = 8


def grade_json(settings: GraderSettings, expected: str, reply: str) -> Grade:
    wanted = read_json(expected)
    given = _only_value(tagged_answer(reply), type(wanted))
    answer = as_json(given)
    fields = list(_faults(settings, wanted, given, "$"))
    faults = [fault for fault in fields if fault]
    if not faults:
        return passed(answer)
    feedback = f"{len(faults)} of {len(fields)} fields are wrong. "
    return failed(
        answer, feedback + " ".join(faults[:_FAULTS_SHOWN]), 1 - len(faults) / len(fields)
    )


def find_json(reply: str) -> Any:
    """The reply as JSON, or else the one object or array in it."""
    try:
        return json.loads(reply)
    except (ValueError, RecursionError):
        text = tagged_answer(reply)
    longest: object = max(_values(text), key=lambda value: len(str(value)), default={})
    return _only_value(text, type(longest))


def _only_value(reply: str, kind: type) -> Any:
    values = [value for value in _values(reply) if isinstance(value, kind)]
    if not values:
        raise NoAnswerError(
            f"The reply holds no valid JSON {'object' if kind is dict else 'array'}."
        )
    if any(value != values[0] for value in values):
        raise NoAnswerError(HEDGED)
    return values[0]


def _values(reply: str) -> Iterator[Any]:
    """Each outermost JSON object or array, whatever prose or fences surround it."""
    decoder, position = json.JSONDecoder(), 0
    while opening := _OPENING.search(reply, position):
        try:
            value, position = decoder.raw_decode(reply, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        except (ValueError, RecursionError):  # a number too long, or nesting too deep, to read
            return
        else:
            yield value


def _faults(settings: GraderSettings, wanted: Any, given: Any, path: str) -> Iterator[str | None]:
    """For each expected field, what is wrong with it, or None."""
    if isinstance(wanted, dict) and wanted:
        fields = given if isinstance(given, dict) else {}
        for key, value in wanted.items():
            yield from _faults(settings, value, fields.get(key, _MISSING), f"{path}.{key}")
    elif isinstance(wanted, list) and wanted:
        items = dict(enumerate(given)) if isinstance(given, list) else {}
        for index, value in enumerate(wanted):
            yield from _faults(settings, value, items.get(index, _MISSING), f"{path}[{index}]")
        for index in range(len(wanted), len(items)):
            yield f"{path}[{index}] is one item too many."
    elif given is _MISSING:
        yield f"{path} is missing, and should be {quote(wanted)}."
    else:
        yield None if _same(settings, wanted, given) else f"{path}: {mismatch(wanted, given)}"


def _same(settings: GraderSettings, wanted: Any, given: Any) -> bool:
    if _is_number(wanted) and _is_number(given):
        return is_close(settings, Fraction(str(wanted)), Fraction(str(given)))
    if isinstance(wanted, str) and isinstance(given, str):
        case = settings.case_sensitive
        return normalize(wanted, case) == normalize(given, case)
    return type(wanted) is type(given) and bool(wanted == given)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
