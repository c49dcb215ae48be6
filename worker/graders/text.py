"""Grading a reply against a task's expected answers, with no model."""

from skillratchet.datasets import Task
from skillratchet.grading import Grade, GraderSettings
from worker.graders.choice import grade_choice
from worker.graders.extraction import NoAnswerError, extract_with, without_thinking
from worker.graders.feedback import failed, quote
from worker.graders.json_fields import grade_json
from worker.graders.matching import grade_anls, grade_contains, grade_exact, grade_f1, grade_regex
from worker.graders.numeric import grade_numeric

_GRADERS = {
    "exact": grade_exact,
    "contains": grade_contains,
    "regex": grade_regex,
    "numeric": grade_numeric,
    "f1": grade_f1,
    "anls": grade_anls,
    "json": grade_json,
}


def grade_text(settings: GraderSettings, task: Task, output: str) -> Grade:
    """The best grade over the task's answers. The task must have passed `check_gradable`."""
    grades = [_grade(settings, task, expected, output) for expected in task.answers]
    return max(grades, key=lambda grade: (grade.hard, grade.soft))


def _grade(settings: GraderSettings, task: Task, expected: str, output: str) -> Grade:
    try:
        reply = _reply(settings, output)
        if settings.name == "choice":
            return grade_choice(task.choices, expected, reply)
        return _GRADERS[settings.name](settings, expected, reply)
    except NoAnswerError as cause:
        return failed("", f"Expected {quote(expected)}. {cause}")
    except TimeoutError:
        return failed("", "Matching a regex against this reply took too long, and was stopped.")


def _reply(settings: GraderSettings, output: str) -> str:
    reply = without_thinking(output)
    if not reply:
        raise NoAnswerError("The reply is empty, or holds only reasoning.")
    return extract_with(settings.extract, reply) if settings.extract else reply
