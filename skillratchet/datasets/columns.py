"""Which column holds which field of a task."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase

from skillratchet.datasets.task import fold
from skillratchet.errors import BadInputError

# For each field, the usual names, best first.
AGENT_NAMES: dict[str, tuple[str, ...]] = {
    "files": ("files", "input_files", "attachments", "image", "images"),
    "follow_ups": ("follow_ups",),
    "packages": ("packages",),
    "assertions": ("assertions",),
    "expectations": ("expectations",),
    "should_trigger": ("should_trigger",),
    "expected_file": ("expected_file",),
    "output_file": ("output_file",),
    "cells": ("cells", "answer_position"),
}
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "id": ("id", "task_id", "uid", "qid", "question_id"),
    "input": (
        *("input", "question", "prompt", "text", "query", "instruction", "problem", "message"),
        *("utterance", "sentence", "inputs", "questions", "messages", "输入", "问题"),
    ),
    "expected": (
        *("expected", "expected_output", "expected_answer", "answer", "answers", "label"),
        *("target", "ground_truth", "gold", "correct_answer", "answer_key", "ideal", "output"),
        *("completion", "reference", "solution", "intent", "category", "class", "答案", "标签"),
    ),
    "alternatives": ("alternatives", "accepted_answers", "answers"),
    "context": ("context", "passage"),
    "choices": ("choices", "options"),
    "rubric": ("rubric", "criteria"),
    "split": ("split",),
    **AGENT_NAMES,
}
GRADED_BY = ("expected", "rubric", "assertions", "expectations", "should_trigger", "expected_file")
# Beside a rubric or assertions these describe the task, and grading against them would be wrong.
_TOPIC_NAMES = ("intent", "category", "class")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", fold(name)) or name.strip()


class Columns:
    """The usual names, overridden by those that the user chose."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        if unknown := sorted(chosen.keys() - USUAL_NAMES.keys()):
            fields = ", ".join(USUAL_NAMES)
            raise BadInputError(f"{unknown[0]!r} is not a field of a task. Choose from: {fields}.")
        self._chosen = chosen

    def header_score(self, cells: Iterable[str]) -> int:
        """How many fields a row names, or 0 if the input is not among them."""
        named = {plain(cell) for cell in cells if len(cell) < 200}
        fields = {f for f in USUAL_NAMES if named.intersection(map(plain, self._names(f)))}
        return len(fields) if "input" in fields else 0

    def match(
        self, source: str, header: Sequence[str], warnings: list[str], problems: str | None = None
    ) -> dict[str, str]:
        """The column of each field that the header has. `problems` is one of kernel problems."""
        found = {field: _named(source, header, name) for field, name in self._chosen.items()}
        free = {plain(column): column for column in header if column not in found.values()}
        if any(f in found or free.keys() & map(plain, USUAL_NAMES[f]) for f in GRADED_BY[1:]):
            free = {name: column for name, column in free.items() if name not in _TOPIC_NAMES}
        for field, names in USUAL_NAMES.items():
            if field not in found and (name := next((n for n in names if plain(n) in free), None)):
                found[field] = free.pop(plain(name))
        if problems and found.setdefault("input", problems) == problems:  # they need no answer
            return found
        _require(source, header, found)
        for field in ("input", "expected"):
            rivals = [free[plain(n)] for n in USUAL_NAMES[field] if plain(n) in free]
            if rivals and field not in self._chosen:
                warnings.append(
                    f"The {field} is read from {found[field]!r}, and {rivals[0]!r} is shown to no "
                    f"model. To use that one, map {field}={rivals[0]}."
                )
        return {field: found[field] for field in USUAL_NAMES if field in found}

    def _names(self, field: str) -> tuple[str, ...]:
        return (self._chosen[field],) if field in self._chosen else USUAL_NAMES[field]


def names_files(header: Sequence[str]) -> bool:
    names = (*AGENT_NAMES["files"], *AGENT_NAMES["expected_file"])
    return not set(map(plain, header)).isdisjoint(map(plain, names))


def choice_columns(header: Sequence[str]) -> list[str]:
    """Columns such as A, B, C or option_a, option_b, which hold one choice each."""
    by_name = {plain(column): column for column in header}
    for prefix in ("", "option", "choice"):
        found = []
        for letter in ascii_lowercase:
            if prefix + letter not in by_name:
                break
            found.append(by_name[prefix + letter])
        if len(found) >= (2 if prefix else 3):
            return found
    return []


def _named(source: str, header: Sequence[str], name: str) -> str:
    for column in header:
        if plain(column) == plain(name):
            return column
    raise BadInputError(f"{source} has no column {name!r}. Its columns are: {_listed(header)}.")


def _require(source: str, header: Sequence[str], found: Mapping[str, str]) -> None:
    if "input" not in found:
        field, what = "input", "the input"
    elif found.keys().isdisjoint(GRADED_BY):
        field, what = "expected", "the expected answer or a rubric"
    else:
        return
    raise BadInputError(
        f"{source} has no column for {what}. Its columns are: {_listed(header)}. "
        f"Name one of them {field!r}, or map it with {field}=COLUMN."
    )


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in header[:20]) or "none"
