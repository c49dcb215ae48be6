"""YAML as plain JSON values, built from the parser's events.

PyYAML's own loaders turn `007` into 7 and `no` into false, and bound neither nesting nor aliases.
"""

import math
import re
from collections.abc import Iterator
from typing import NoReturn

import yaml
from pydantic import JsonValue

MAX_DEPTH = 50
MAX_ALIASED_CHARACTERS = 50_000_000
MAX_VALUES = 10_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, JsonValue] = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_NODE_COST = 16  # so that a bomb of empty values weighs something too


class YamlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(f"line {line}: {problem}")
        self.problem = problem
        self.line = line


class WrittenFloat(float):
    """A number that remembers its spelling, so that the answer 3.10 does not become 3.1."""

    __slots__ = ("text",)
    text: str


def read_float(text: str) -> float | str:
    number = WrittenFloat(text)
    number.text = text
    return number if math.isfinite(number) else text


def parse_yaml(
    text: str, max_aliased: int = MAX_ALIASED_CHARACTERS, max_items: int = MAX_VALUES
) -> list[JsonValue]:
    """Each document of the text. `max_items` bounds any one list."""
    events = yaml.parse(text, _LOADER)
    builder = _Builder(events, max_aliased, max_items)
    try:
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        return [builder.value(next(events), 0) for _ in starts]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise YamlError(error.problem or "invalid YAML", line) from error
    except yaml.reader.ReaderError as error:
        raise YamlError(error.reason, text.encode().count(b"\n", 0, error.position) + 1) from error


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], max_aliased: int, max_items: int) -> None:
        self._events = events
        self._anchors: dict[str, tuple[JsonValue, int]] = {}
        self._size = 0
        self._aliased = 0
        self._values = 0
        self._max_aliased, self._max_items = max_aliased, max_items

    def value(self, event: yaml.Event, depth: int) -> JsonValue:
        before = self._size
        self._size += _NODE_COST
        value: JsonValue
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        elif depth >= MAX_DEPTH:
            _refuse(f"values are nested more than {MAX_DEPTH} deep", event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = [self.value(item, depth + 1) for item in self._children()]
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _children(self) -> Iterator[yaml.Event]:
        items = 0
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            items, self._values = items + 1, self._values + 1
            if items > self._max_items:
                _refuse(f"a list is over the limit of {self._max_items:,} tasks or items", event)
            if self._values > MAX_VALUES:
                _refuse(f"the file is over the limit of {MAX_VALUES:,} values", event)
            yield event

    def _mapping(self, depth: int) -> dict[str, JsonValue]:
        found: dict[str, JsonValue] = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                _refuse("a key must be text; put quotes around text that has braces", key)
            if key.value in found:
                _refuse(f"the key {key.value!r} is given twice", key)
            found[key.value] = self.value(next(self._events), depth)
        merged = found.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if isinstance(defaults, dict):
                found = defaults | found
        return found

    def _alias(self, event: yaml.AliasEvent) -> JsonValue:
        if event.anchor not in self._anchors:
            _refuse(f"*{event.anchor} names no anchor; put quotes around it if it is text", event)
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > self._max_aliased:
            _refuse(f"aliases expand to more than {self._max_aliased:,} characters", event)
        return value


def _scalar(text: str) -> JsonValue:
    """An unquoted value is a number only if it is a plain decimal one."""
    if _NUMBER.fullmatch(text):
        return read_float(text) if "." in text else int(text)
    return _WORDS.get(text, text)


def _refuse(problem: str, event: yaml.Event) -> NoReturn:
    raise YamlError(problem, event.start_mark.line + 1 if event.start_mark else 1)
