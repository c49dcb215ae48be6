"""The YAML block that opens SKILL.md."""

import json
import re
import unicodedata
import zlib
from dataclasses import dataclass, field

from pydantic import JsonValue

from skillratchet.skills.plain_yaml import YamlError, parse_yaml

MAX_NAME = 64
MAX_DESCRIPTION = 1024

_BLOCK = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$\n?", re.DOTALL | re.MULTILINE)
_UNCLOSED = re.compile(r"---\s+(name|description):")
# A top-level key with its value, which may go on over indented lines.
_PLAIN_VALUE = re.compile(r"^([\w-]+): +([^\s|>#].*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_OPENERS = tuple("\"'[{")
# Text that only starts as other YAML does, such as `[file] [format]` or `"Go" tool`.
_LOOKS_LIKE_YAML = re.compile(r"""(\[[^][]*\]|"[^"\\]*") *+[^\s#]|[`@*]""")


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, JsonValue] = field(default_factory=dict)
    end: int = 0  # where the body starts; 0 when there is no front matter
    error: YamlError | None = None
    needs_quotes: bool = False  # it parsed only after `quote_values`

    def text_of(self, key: str) -> str:
        value = self.fields.get(key)
        return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def parse_front_matter(text: str) -> FrontMatter:
    if not (block := _BLOCK.match(text)):
        unclosed = YamlError("the closing --- is missing", 1) if _UNCLOSED.match(text) else None
        return FrontMatter(error=unclosed)
    try:
        return FrontMatter(_fields(block[1]), block.end())
    except YamlError as error:
        try:
            return FrontMatter(_fields(_quoted(block[1])), block.end(), needs_quotes=True)
        except YamlError:
            return FrontMatter(end=block.end(), error=error)


def quote_values(text: str) -> str:
    """Quote the front matter's values that strict YAML refuses, such as those with a colon."""
    end = parse_front_matter(text).end
    return _quoted(text[:end]) + text[end:]


def complete_front_matter(text: str, name_hint: str) -> str:
    """Add the name and the description, where the author left them out."""
    front = parse_front_matter(text)
    if front.error:
        return text
    title, summary = _opening(text[front.end :])
    name = slug(name_hint) or slug(title) or "skill"
    wanted = {"name": name, "description": summary or title or f"Instructions for {name}."}
    lines = "".join(_entry(key, value) for key, value in wanted.items() if key not in front.fields)
    if not front.end:
        return f"---\n{lines}---\n\n{text}"
    completed = text.replace("\n", f"\n{lines}", 1)
    return text if parse_front_matter(completed).error else completed


def slug(text: str) -> str:
    """The nearest valid skill name, or an empty string."""
    letters = unicodedata.normalize("NFKD", text).lower()
    name = "-".join(re.findall("[a-z0-9]+", letters.encode("ascii", "ignore").decode()))
    if re.search(r"[^\W\0-\x7f]", letters):  # or all names in another script would be one skill
        mark = zlib.crc32(letters.encode(errors="replace"))
        return f"{name[: MAX_NAME - 9].rstrip('-') or 'skill'}-{mark:08x}"
    return name[:MAX_NAME].rstrip("-")


def _fields(block: str) -> dict[str, JsonValue]:
    documents = parse_yaml(f"\n{block}")  # the blank line keeps SKILL.md's line numbers
    fields = documents[0] if documents else {}
    if not isinstance(fields, dict):
        raise YamlError("expected lines of the form `key: value`", 2)
    return fields


def _quoted(block: str) -> str:
    def quote(match: re.Match[str]) -> str:
        value = " ".join(match[2].split())
        colon = not value.startswith(_OPENERS) and re.search(r":( |$)", value)
        is_text = colon or _LOOKS_LIKE_YAML.match(value)
        return f"{match[1]}: {_in_quotes(value)}" if is_text else match[0]

    return _PLAIN_VALUE.sub(quote, block)


def _in_quotes(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _entry(key: str, value: str) -> str:
    plain = re.fullmatch("[a-z]+(-[a-z0-9]+)+", value)
    return f"{key}: {value if plain else _in_quotes(value)}\n"


def _opening(body: str) -> tuple[str, str]:
    """The first heading and the first line of prose."""
    lines = (" ".join(line.split())[:300] for line in body[:10_000].splitlines())
    worded = [line for line in lines if line.isprintable() and re.search(r"\w", line)]
    title = next((line.strip("# ") for line in worded if line.startswith("#")), "")
    summary = next((line for line in worded if not line.startswith(("#", "<!--", "```"))), "")
    return title, summary
