"""Marked parts of a file that edits may not touch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

Span = tuple[int, int]


@dataclass(frozen=True)
class Region:
    start_marker: str
    end_marker: str

    def spans(self, text: str) -> list[Span]:
        """Where it stands, markers included. One that is never closed runs to the end."""
        pattern = rf"{_loose(self.start_marker)}.*?(?:{_loose(self.end_marker)}|\Z)"
        return [match.span() for match in re.finditer(pattern, text, re.DOTALL)]

    def markers(self, text: str) -> list[str]:
        return re.findall(f"{_loose(self.start_marker)}|{_loose(self.end_marker)}", text)


LOCK = Region("<!-- LOCK_START -->", "<!-- LOCK_END -->")


def overlaps(text: str, span: Span, regions: Sequence[Region]) -> bool:
    """An empty span, which is an insertion, overlaps a region only from inside."""
    spans = (found for region in regions for found in region.spans(text))
    return any(span[0] < end and start < span[1] for start, end in spans)


def guarded_text(text: str, regions: Sequence[Region]) -> list[list[str]]:
    """All that must be the same after an edit: each region's markers and contents."""
    return [
        region.markers(text) + [text[start:end] for start, end in region.spans(text)]
        for region in regions
    ]


def append_position(text: str, regions: Sequence[Region]) -> int:
    """The end of the last words that stand before the trailing regions."""
    position = len(text.rstrip())
    for start, end in sorted((s for region in regions for s in region.spans(text)), reverse=True):
        if start < position <= end:
            position = len(text[:start].rstrip())
    return position


def _loose(marker: str) -> str:
    return r"\s*".join(map(re.escape, marker.split()))
