"""Finding the answer in a reply."""

from collections.abc import Iterable

import regex

from skillratchet.grading import normalize
from skillratchet.patterns import REGEX_SECONDS, read_pattern

_THINKING = regex.compile(r"(?is)<(think|thinking)>.*?(?:</\1>|\Z)")
_END_OF_THINKING = regex.compile(r"(?i)</think(?:ing)?>")
# What follows a marked answer with "or" is part of it, so that a second guess cannot hide there.
_OR_ELSE = r"(?P<other>[\s$*,(]{0,8}or\b[^\n]*)?"
_REST_OF_LINE = r"(?:\*\*)?+\s*(?P<answer>[^\s:][^\n]*)"
_MARKERS = [
    regex.compile(marker + _OR_ELSE, regex.IGNORECASE | regex.MULTILINE)
    for marker in (
        r"<answer>(?P<answer>(?s:(?!<answer>).)*?)</answer>",
        r"\\boxed\{(?P<answer>(?P<nested>(?:[^{}]++|\{(?&nested)\})*+))\}",
        r"\bfinal answer\**(?: is\b:?|:|(?=\r?\n))" + _REST_OF_LINE,
        r"(?:(?:^|(?<=[.!] ))[#*> ]{0,8}(?:correct )?answer\**:"
        r"|\b(?:the|my) (?:correct )?answer is\b:?)" + _REST_OF_LINE,
        r"^#### (?P<answer>-?[\d,.]+)$",
    )
]
_CLOSING_FENCE = regex.compile(r"(?s)```(?:[\w+#-]*\r?\n)?(.*)```\Z")
_WRAPPERS = [
    *[(mark, mark) for mark in ("**", "*", "`", '"', "'", "$$", "$")],
    *[("“", "”"), ("‘", "’"), (r"\(", r"\)"), (r"\[", r"\]"), (r"\text{", "}")],
]


class NoAnswerError(Exception):
    """The reply holds no single answer. The message is feedback for the optimizer."""


def without_thinking(output: str) -> str:
    """The reply proper. Some chat templates open the think block themselves."""
    return _END_OF_THINKING.split(_THINKING.sub("", output))[-1].strip()


def extract_with(pattern: str, reply: str) -> str:
    matches = read_pattern(pattern).finditer(reply, timeout=REGEX_SECONDS)
    found = [match[1] for match in matches if match[1]]
    if not found:
        raise NoAnswerError(f"No part of the reply has the required form, {pattern}.")
    return _only(found)


def marked_answer(reply: str) -> str:
    """What the reply marks as its answer, or all of it. One marker may hold another."""
    for marker in _MARKERS:
        reply = _narrow(marker, reply)
    if reply.count("```") == 2 and (fence := _CLOSING_FENCE.search(reply)):
        reply = fence[1]
    return unwrap(reply)


def tagged_answer(reply: str) -> str:
    """What stands in answer tags, or all of the reply: for answers of several lines."""
    return _narrow(_MARKERS[0], reply)


def unwrap(text: str) -> str:
    """Drop quotes, emphasis and a closing full stop from around an answer."""
    text = text.strip()
    while (inner := _peel(text)) and inner != text:
        text = inner
    return text


def _narrow(marker: regex.Pattern[str], reply: str) -> str:
    matches = marker.finditer(reply, timeout=REGEX_SECONDS)
    found = [match["answer"] + (match["other"] or "") for match in matches]
    return _only(found) if found else reply


def _peel(text: str) -> str:
    if text.endswith((".", "。")) and not text.endswith(".."):
        return text[:-1].strip()
    if text.endswith("**") and text.count("*") == 2:  # closes a bold "Answer: ..." line
        return text[:-2].strip()
    for opening, closing in _WRAPPERS:
        inner = text[len(opening) : -len(closing)]
        if text.startswith(opening) and text.endswith(closing) and closing not in inner:
            return inner.strip()
    return text


def _only(answers: Iterable[str]) -> str:
    distinct = {normalize(unwrap(answer)): answer.strip() for answer in answers}
    if len(distinct) > 1:
        raise NoAnswerError(f"The reply gives {len(distinct)} different answers. Give exactly one.")
    return distinct.popitem()[1]
