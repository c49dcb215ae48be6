"""The soft score is the speedup, or 0 if wrong. To pass, a kernel must be clearly faster."""

from skillratchet.grading import Check, Grade
from worker.graders.base import Case
from worker.prompts import render

_CHECKS = {
    "build": "builds",
    "wrong": "matches the reference",
    "crash": "runs without a crash",
    "timeout": "finishes in time",
    "memory": "fits in memory",
    "rule": "keeps to the rules",
}


async def grade_kernel(case: Case) -> Grade:
    result, goal = case.outcome.kernel, case.settings.speedup_goal
    assert result
    passed = bool(result.interval and result.interval[0] > goal)
    name = _CHECKS[result.failure] if result.failure else f"is clearly above {goal:g}×"
    return Grade(
        hard=passed,
        soft=result.speedup or 0,
        interval=result.interval,
        feedback=render("kernel/result", result=result),
        answer="",
        checks=(Check(name=name, passed=passed),),
    )
