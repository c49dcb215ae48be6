"""A table's cell as a text or a list, however the file wrote it."""

import json
import re
from collections.abc import Sequence

from pydantic import JsonValue

from skillratchet.datasets.table import Row
from skillratchet.errors import BadInputError
from skillratchet.skills.plain_yaml import WrittenFloat, YamlError, parse_yaml

# Neither can be stored in PostgreSQL or sent to a model.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def as_text(cell: JsonValue) -> str:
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


def as_items(cell: JsonValue, *, separated: bool = False) -> list[str]:
    """A list, also as a spreadsheet's cell or a Hugging Face export holds one."""
    if isinstance(cell, str):
        cell = parsed(cell.strip())
    if isinstance(cell, dict):
        cell = cell["text"] if isinstance(cell.get("text"), list) else _values(cell)
    if isinstance(cell, list):
        return [as_text(i.get("text", i) if isinstance(i, dict) else i) for i in cell]
    text = as_text(cell)
    parts: Sequence[str] = text.split("\n" if "\n" in text else "|") if separated else [text]
    return [part.strip() for part in parts] if text else []


def _values(cell: Row) -> JsonValue:
    """The values of an object keyed by letters. Any other object is one structured value."""
    lettered = all(len(key) == 1 for key in cell)
    return [cell[key] for key in sorted(cell)] if lettered else cell


def parsed(text: str) -> JsonValue:
    """YAML reads a list as JSON writes it, and as Python prints it."""
    if not text.startswith(("[", '{"', "{'")):
        return text
    try:
        return parse_yaml(as_text(text), max_aliased=0)[0]
    except YamlError:
        return text
