"""The numeric grader: one number, compared by value."""

from fractions import Fraction

import regex

from skillratchet.grading import NUMBER, Grade, GraderSettings, read_number
from worker.graders.extraction import marked_answer
from worker.graders.feedback import failed, mismatch, passed, quote

_FLOAT_NOISE = Fraction(1, 10**12)
_LATEX_FRACTION = regex.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_LATEX_DRESSING = regex.compile(r"\\(?:text\b|[,!]|(?=[$%]))|\{(?=,\})|(?<=\{,)\}")
_CONCLUSION = regex.compile(r"(?is).*(?:(?<![<>!])=|\b(?:so|therefore|thus|hence)\b)(.*)")
_DOUBT = regex.compile(r"(?i)\b(?:or|maybe|perhaps|possibly)\b|\b([a-z]) ?= ?[-\d.]+[,;] ?\1 ?=")
# With any of these, the one number in an answer is not its value.
_QUALIFIER = regex.compile(
    r"(?i)(?:\b(?:not|than|least|most|minus|negative)|n['’]t|[<>≤≥≠±√^]|!=)[\s$*]{0,4}\d"
    r"|\d[π²³^]|\\[a-z]"
)


def grade_numeric(settings: GraderSettings, expected: str, reply: str) -> Grade:
    answer = marked_answer(reply)
    number = _stated_number(answer)
    if number is None:
        advice = 'End with one number, as "Answer: NUMBER".'
        return failed(answer, f"Expected {quote(expected)}, but got no single number. {advice}")
    if is_close(settings, read_number(expected), read_number(number)):
        return passed(number)
    return failed(number, mismatch(expected, number))


def is_close(settings: GraderSettings, expected: Fraction, given: Fraction) -> bool:
    whole = expected.denominator == given.denominator == 1
    share = max(Fraction(str(settings.relative_tolerance)), 0 if whole else _FLOAT_NOISE)
    return abs(given - expected) <= max(Fraction(str(settings.tolerance)), share * abs(expected))


def _stated_number(answer: str) -> str | None:
    """The only number in the answer, or in the conclusion of its working."""
    text = _LATEX_DRESSING.sub("", _LATEX_FRACTION.sub(r"\1/\2", answer))
    working, _, last_line = text.rpartition("\n")
    if _DOUBT.search(last_line) or working.lower().split()[-1:] == ["or"]:
        return None
    if conclusion := _CONCLUSION.match(last_line):
        text = conclusion[1] if NUMBER.search(conclusion[1]) else text
    numbers = [match[0] for match in NUMBER.finditer(text)]
    if len(set(map(read_number, set(numbers)))) != 1 or _QUALIFIER.search(text):
        return None
    return numbers[0]
