"""Users' regular expressions, which may run away in neither memory nor time."""

from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

import regex

REGEX_SECONDS = 1.0  # for one search
MAX_PARTS = 50_000

core = import_module("regex._regex_core")  # the parser, which has no public function and no types


@lru_cache(maxsize=256)
def read_pattern(text: str, case_sensitive: bool = True) -> regex.Pattern[str]:
    flags = 0 if case_sensitive else regex.IGNORECASE
    try:
        if len(text) > MAX_PARTS or _parts(_parse(text, flags)) > MAX_PARTS:
            raise ValueError(f"with its repeats written out, it has over {MAX_PARTS:,} parts")
        return regex.compile(text, flags, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, KeyError, ValueError) as cause:
        raise ValueError(f"{text[:60]!r} is not a valid regex ({cause})") from cause


def _parse(text: str, flags: int) -> Any:
    source = core.Source(text)
    info = core.Info(flags, source.char_type, {})
    info.guess_encoding, source.ignore_space = regex.UNICODE, bool(flags & regex.VERBOSE)
    try:
        return core._parse_pattern(source, info)
    except core._UnscopedFlagSet:
        return _parse(text, info.global_flags)


def _parts(node: Any) -> int:
    """Compiling writes out each required repeat, so `(a{9999}){9999}` would take gigabytes."""
    copies: int = getattr(node, "min_count", 0) + 1
    return copies * max(1, sum(map(_parts, _children(node))))


def _children(node: Any) -> Iterator[Any]:
    for name, value in vars(node).items():
        if not name.startswith("_"):
            values = value if isinstance(value, list | tuple) else [value]
            yield from (child for child in values if isinstance(child, core.RegexBase))
