"""The wording that all graders share."""

import json
from collections.abc import Sequence

from skillratchet.grading import Check, Grade

_QUOTED_CHARACTERS = 200
HEDGED = "The reply offers several answers. Give exactly one."


def passed(answer: str, soft: float = 1.0) -> Grade:
    return Grade(hard=1, soft=soft, feedback="Correct.", answer=answer)


def failed(answer: str, feedback: str, soft: float = 0.0) -> Grade:
    return Grade(hard=0, soft=soft, feedback=feedback, answer=answer)


def from_checks(answer: str, checks: Sequence[Check]) -> Grade:
    """All must pass, and the share that does is the soft score."""
    faults = [check.detail for check in checks if not check.passed]
    soft = 1 - len(faults) / len(checks)
    grade = failed(answer, " ".join(faults), soft) if faults else passed(answer)
    return grade.model_copy(update={"checks": tuple(checks)})


def mismatch(expected: object, got: object) -> str:
    return f"Expected {quote(expected)}, but got {quote(got)}."


def as_json(value: object) -> str:
    # A reply's JSON can spell half a surrogate pair, which could not be stored unescaped.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def quote(value: object) -> str:
    text = as_json(value)
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
