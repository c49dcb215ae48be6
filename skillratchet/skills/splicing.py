"""Finding, adding and removing text so that the Markdown around it stays tidy."""

import re
from itertools import islice

from skillratchet.skills.regions import Span

_BULLET = r"(?:[-*+]|\d+[.)]) "
_ITEM = re.compile(rf"[ \t]*(?:{_BULLET}|\|)")  # a list item or a table row
_LINE_OPENING = re.compile(rf"[ \t]*(?:{_BULLET}[ \t]*)?")
_LINE_OPENINGS = re.compile(f"^{_LINE_OPENING.pattern}", re.MULTILINE)
_STOPS = ".!?。！？"
_MAX_MATCHES = 1_000


def find(text: str, target: str) -> list[Span]:
    """Exact matches, else those that differ only in spacing. Whole lines beat parts of lines."""
    if not target.strip():
        return []
    spans = _matches(re.escape(target), text) or _matches(
        r"\s+".join(map(re.escape, target.split())), text
    )
    return [span for span in spans if _whole_lines(text, span)] or spans


def already_holds(text: str, content: str) -> bool:
    """Whether the content stands there as whole lines or sentences, bullets and spacing aside."""
    words = _LINE_OPENINGS.sub("", content).split()
    if not words:
        return False
    wanted = r"\s+".join(map(re.escape, words))
    start = rf"(?:^|(?<=[{_STOPS}] )|(?<=[。！？]))"
    end = r"(?![!-~])" if words[-1][-1] in _STOPS else r"[ \t]*$"
    return bool(re.search(start + wanted + end, _LINE_OPENINGS.sub("", text), re.MULTILINE))


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def insert(text: str, position: int, content: str, *, paragraph: bool) -> str:
    """Add lines after the one that ends at `position`. List items join the list above them."""
    head, tail = text[:position], text[position:]
    if not head:
        return content + ("\n\n" + tail if tail else "\n")
    gap = "\n\n" if paragraph and not _continues_list(head, content) else "\n"
    return head + gap + content + tail


def remove(text: str, span: Span) -> str:
    """Cut the span. Whole lines go with their bullet and with the gap that set them apart."""
    if not (lines := _whole_lines(text, span)):
        head, tail = text[: span[0]], text[span[1] :]
        if head[-1:] in "\n":
            return head + tail.removeprefix(" ")
        return head.removesuffix(" ") + tail if tail[:1] in " \n" else head + tail
    before, after = text[: lines[0]], text[lines[1] :]
    head, tail = before.rstrip("\n"), after.lstrip("\n")
    if not head:
        return tail
    if not tail.strip() or tail.startswith("<!--"):
        return head + after
    if not _ITEM.match(text, lines[0]) and _continues_list(head, tail):
        return f"{head}\n{tail}"
    return head + max(before[len(head) :], after[: -len(tail)]) + tail


def _continues_list(above: str, below: str) -> bool:
    return bool(_ITEM.match(above, above.rfind("\n") + 1) and _ITEM.match(below))


def _matches(pattern: str, text: str) -> list[Span]:
    return [match.span() for match in islice(re.finditer(pattern, text), _MAX_MATCHES)]


def _whole_lines(text: str, span: Span) -> Span | None:
    """The lines of the span, if they hold nothing else but a bullet."""
    found = text[span[0] : span[1]]
    start, end = span[1] - len(found.lstrip()), span[0] + len(found.rstrip())
    first, last = text.rfind("\n", 0, start) + 1, line_end(text, end)
    alone = _LINE_OPENING.fullmatch(text, first, start) and not text[end:last].strip()
    return (first, last) if alone else None
