"""The multiple-choice grader: a choice is named by its letter, its text or both."""

from collections.abc import Sequence
from string import ascii_uppercase

import regex

from skillratchet.grading import Grade, normalize, read_choice
from worker.graders.extraction import marked_answer, unwrap
from worker.graders.feedback import failed, mismatch, passed, quote
from worker.graders.matching import mentions

_LETTERED = regex.compile(
    r"(?i)(?:option |choice )?[*(\[]*(?P<letter>[a-z])\**"
    r"(?:[.):\]]+\**(?:\s|$)| [-–—] | (?=\()|,? (?=because\b|since\b)|\s*$)(?P<rest>.*)"
)
_LETTER_NAMED = regex.compile(r"(?m)^[-* (]*([A-Z])(?:[.):]|\**$)|\b(?i:or|and|maybe) \(?([A-Z])\b")


def grade_choice(choices: Sequence[str], expected: str, reply: str) -> Grade:
    right = read_choice(choices, expected)
    answer = marked_answer(reply)
    picked = _picked(choices, answer)
    if picked is None:
        problem = f"{quote(answer)} does not name exactly one choice"
        return failed(answer, f"Expected {quote(_label(choices, right))}, but {problem}.")
    if picked == right:
        return passed(answer)
    return failed(answer, mismatch(_label(choices, right), _label(choices, picked)))


def _picked(choices: Sequence[str], answer: str) -> int | None:
    if answer in (letters := list(ascii_uppercase[: len(choices)])):
        return letters.index(answer)  # as shown, even where another choice's text is that letter
    try:
        return read_choice([unwrap(choice) for choice in choices], answer)
    except ValueError:
        return _explained_letter(choices, answer)


def _explained_letter(choices: Sequence[str], answer: str) -> int | None:
    """The choice whose letter opens the answer, unless another is put forward as well."""
    lettered = _LETTERED.fullmatch(answer.splitlines()[0]) if answer else None
    letters = list(ascii_uppercase[: len(choices)])
    if not lettered or (letter := lettered["letter"].upper()) not in letters:
        return None
    picked = letters.index(letter)
    own, rest = normalize(unwrap(choices[picked])), normalize(lettered["rest"])
    for start, end in reversed(mentions(rest, own)):
        rest = rest[:start] + rest[end:]
    if any(mentions(rest, normalize(unwrap(choice))) for choice in choices):
        return None
    named = {"".join(found) for found in _LETTER_NAMED.findall(answer.replace(choices[picked], ""))}
    return picked if named.intersection(letters) <= {letter} else None


def _label(choices: Sequence[str], position: int) -> str:
    letter = ascii_uppercase[position : position + 1]
    return f"{letter}. {choices[position]}" if letter else choices[position]
