"""Sorting failures by what they share, so that the optimizer gets one question at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from skillratchet.datasets import Task
from worker.engine.results import Rollout

SHARED_BY = 4  # train tasks with one answer, which makes it a label
NARROW_TRIES = 4  # diagnoses of a label's failure, after which naming its topic will not mend it


@dataclass(frozen=True)
class Trait:
    kind: Literal["loading", "check", "label", "mixed"]
    name: str = ""


def labelled_tasks(train: Iterable[Task]) -> dict[str, list[Task]]:
    by_answer = defaultdict(list)
    for task in train:
        if task.expected and not task.choices:  # a choice's letter means nothing across tasks
            by_answer[task.expected].append(task)
    return {answer: tasks for answer, tasks in by_answer.items() if len(tasks) >= SHARED_BY}


def group(
    failures: Sequence[Rollout], labels: Mapping[str, object], diagnoses: Mapping[str, int]
) -> list[tuple[Trait, list[Rollout]]]:
    """The largest group first. Reflecting costs far more than naming a topic, so it comes last."""
    failed_checks = Counter(name for failure in failures for name in _failed_checks(failure))
    groups = defaultdict(list)
    for failure in failures:
        check = max(_failed_checks(failure), key=failed_checks.__getitem__, default="")
        answer = failure.task.expected or ""
        if is_about_loading(failure):
            trait = Trait("loading")
        elif failed_checks[check] > 1:
            trait = Trait("check", check)
        elif answer in labels and answered_directly(failure):
            trait = Trait("label", answer)
        else:
            trait = Trait("mixed")
        groups[trait].append(failure)
    labelled = [trait for trait in groups if trait.kind == "label"]
    spent = [t for t in labelled if all(diagnoses[f.task_id] > NARROW_TRIES for f in groups[t])]
    for trait in spent:
        members = groups.pop(trait)
        if spent == labelled or Trait("mixed") in groups:
            groups[Trait("mixed")] += members
    return sorted(groups.items(), key=lambda item: -len(item[1]))


def _failed_checks(failure: Rollout) -> list[str]:
    return [check.name for check in failure.grade.checks if not check.passed]


def is_about_loading(failure: Rollout) -> bool:
    return failure.outcome.skill_loaded is False or failure.grade.should_trigger is False


def answered_directly(failure: Rollout) -> bool:
    """A crash, or work with tools, has causes that no rule about labels would mend."""
    worked = any(step.tool_calls for step in failure.outcome.trace.steps[1:-1])
    return not failure.outcome.failure and not worked
