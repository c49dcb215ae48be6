"""How an outcome is scored."""

from skillratchet.datasets import Task
from skillratchet.grading import Check, Grade, GraderSettings
from skillratchet.outcome import Outcome
from worker.graders.assertions import grade_assertions
from worker.graders.base import Case, Means
from worker.graders.feedback import failed, from_checks
from worker.graders.judges import grade_pairwise, grade_rubric
from worker.graders.kernel import grade_kernel
from worker.graders.programs import grade_verifier
from worker.graders.text import grade_text
from worker.graders.workbook import grade_workbook

_GRADERS = {
    "rubric": grade_rubric,
    "pairwise": grade_pairwise,
    "assertions": grade_assertions,
    "workbook": grade_workbook,
    "verifier": grade_verifier,
    "kernel": grade_kernel,
}


async def grade(settings: GraderSettings, task: Task, outcome: Outcome, means: Means) -> Grade:
    """Raises a Fault if a judge or a verifier gives no result, which is never a score."""
    if outcome.failure:
        result = failed("", outcome.failure)
    elif task.only_triggers or settings.name == "trigger":
        result = from_checks("", [_trigger_check(task, outcome)])
    elif settings.name in _GRADERS:
        result = await _GRADERS[settings.name](Case(settings, task, outcome, means))
    else:
        result = grade_text(settings, task, outcome.output)
    if task.should_trigger is None:
        return result
    # A rollout that broke off did not choose to leave the skill alone.
    loaded = bool(outcome.skill_loaded or (outcome.failure and not task.should_trigger))
    return result.model_copy(update={"should_trigger": task.should_trigger, "triggered": loaded})


def _trigger_check(task: Task, outcome: Outcome) -> Check:
    passed = bool(outcome.skill_loaded) == task.should_trigger
    if task.should_trigger:
        name, detail = "loads the skill", "The skill is for this request, but was not loaded."
    else:
        name, detail = (
            "leaves the skill alone",
            "The skill is not for this request, but was loaded.",
        )
    advice = " The agent chooses by the description alone."
    return Check(name=name, passed=passed, detail="" if passed else detail + advice)
