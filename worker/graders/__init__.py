"""How an outcome is scored."""

from collections.abc import Awaitable, Callable

from skillratchet.datasets import Task
from skillratchet.grading import Grade, GraderSettings
from skillratchet.outcome import Outcome
from worker.graders.text import grade_text
from worker.models import Reply, Request

Judge = Callable[[Request], Awaitable[Reply]]


async def grade(settings: GraderSettings, task: Task, outcome: Outcome, judge: Judge) -> Grade:
    if outcome.failure:
        return Grade(hard=0, soft=0, feedback=outcome.failure, answer="")
    return grade_text(settings, task, outcome.output)
