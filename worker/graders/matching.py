"""Graders that compare words: exact, contains, regex, token F1 and ANLS."""

from collections import Counter

import regex
from rapidfuzz.distance import Levenshtein

from skillratchet.grading import Grade, GraderSettings, normalize
from skillratchet.patterns import REGEX_SECONDS, read_pattern
from worker.graders.extraction import marked_answer, unwrap
from worker.graders.feedback import HEDGED, failed, mismatch, passed, quote

# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = regex.compile(
    rf"[{_UNSPACED}]|(?:(?<!\w)(?:-\p{{Sc}}?\.?|\.)(?=\d))?{_LETTER}+"
    rf"(?:(?<=\d)[.,](?=\d){_LETTER}+|'(?!s\b){_LETTER}+)*(?:[+#]++(?!\w))?|[^\w\s\p{{P}}`]"
)
_OR_BEFORE = regex.compile(r"(?i)(?<=\bor (?:maybe |perhaps |possibly )?[\"'*`]*)")
_OR_AFTER = regex.compile(r"(?i)[\"'*`,]* \(?or\b")
_ARTICLES = {"a", "an", "the"}
_LEAST_SIMILARITY = 0.5


def grade_exact(settings: GraderSettings, expected: str, reply: str) -> Grade:
    wanted = _plain(settings, expected)
    if _plain(settings, reply) == wanted:  # the expected answer may itself look like a marker
        return passed(unwrap(reply))
    answer = marked_answer(reply)
    if _plain(settings, answer) == wanted:
        return passed(answer)
    feedback = mismatch(expected, answer)
    if normalize(answer) == wanted.lower():
        feedback += " Only the case differs."
    elif mentions(normalize(answer), wanted.lower()):
        feedback += " Give one answer alone, with no other words."
    return failed(answer, feedback)


def grade_contains(settings: GraderSettings, expected: str, reply: str) -> Grade:
    text = normalize(reply, settings.case_sensitive)
    spans = mentions(text, _plain(settings, expected))
    if not spans:
        return failed(reply, f"The reply does not contain {quote(expected)}.")
    if all(_OR_BEFORE.match(text, start) or _OR_AFTER.match(text, end) for start, end in spans):
        return failed(reply, f"Expected {quote(expected)}. {HEDGED}")
    return passed(reply)


def grade_regex(settings: GraderSettings, expected: str, reply: str) -> Grade:
    if read_pattern(expected, settings.case_sensitive).search(reply, timeout=REGEX_SECONDS):
        return passed(reply)
    return failed(reply, f"Nothing in the reply matches the pattern {expected}")


def grade_f1(settings: GraderSettings, expected: str, reply: str) -> Grade:
    exact = grade_exact(settings, expected, reply)
    if exact.hard:
        return exact
    answer = exact.answer
    wanted, given = _words(settings, expected), _words(settings, answer)
    f1 = 2 * (wanted & given).total() / (wanted.total() + given.total() or 1)
    missing, extra = wanted - given, given - wanted
    if "or" in map(str.lower, extra):
        return failed(answer, f"{mismatch(expected, answer)} {HEDGED}")
    if f1 >= settings.f1_threshold:
        return passed(answer, soft=f1)
    words = f"Missing words: {quote(list(missing))}. Extra words: {quote(list(extra))}."
    return failed(answer, f"{mismatch(expected, answer)} {words}", soft=f1)


def grade_anls(settings: GraderSettings, expected: str, reply: str) -> Grade:
    """DocVQA's score: one less the edit distance over the length, or zero from a half down."""
    exact = grade_exact(settings, expected, reply)
    if exact.hard:
        return exact
    given = normalize(exact.answer, settings.case_sensitive)
    similarity = Levenshtein.normalized_similarity(_plain(settings, expected), given)
    return failed(exact.answer, exact.feedback, similarity if similarity > _LEAST_SIMILARITY else 0)


def mentions(text: str, phrase: str) -> list[tuple[int, int]]:
    """Where the phrase stands whole: 5 is not in -5 or 5.1, nor C in C++."""
    if phrase not in text:
        return []
    within = {at for token in _TOKEN.finditer(text) for at in range(token.start() + 1, token.end())}
    spans = (match.span() for match in regex.finditer(regex.escape(phrase), text))
    return [span for span in spans if within.isdisjoint(span)]


def _plain(settings: GraderSettings, text: str) -> str:
    return normalize(unwrap(text), settings.case_sensitive)


def _words(settings: GraderSettings, text: str) -> Counter[str]:
    words = _TOKEN.findall(_plain(settings, text))
    # A closing "A" is a name, as in "vitamin A".
    return Counter([word for word in words[:-1] if word not in _ARTICLES] + words[-1:])
