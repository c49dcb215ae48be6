"""What a dataset's tasks need of a harness and of a judge."""

from collections.abc import Mapping, Sequence

from skillratchet.datasets.task import JUDGED, Task, image_type
from skillratchet.skills.packing import PackedFile


def why_an_agent(tasks: Sequence[Task], blobs: Mapping[str, bytes]) -> str | None:
    """What in the tasks a model without tools could not do."""
    if any(task.should_trigger is not None for task in tasks):
        return "the tasks ask whether an agent loads the skill"
    if any(map(_grades_files, tasks)):
        return "the tasks are graded by the files that an agent leaves"
    documents = {blob for task in tasks for blob in documents_of(task)}
    if any(PackedFile(blobs[blob]).text is None for blob in documents):
        return "the tasks have files that are neither text nor images"
    return None


def documents_of(task: Task) -> list[str]:
    return [blob for path, blob in task.files.items() if not image_type(path)]


def judge_questions(task: Task) -> int:
    """How many the `assertions` grader asks."""
    judged = sum(len(one.facts) or 1 for one in task.assertions if one.type in JUDGED)
    unchecked = not (task.assertions or task.expected_file or task.only_triggers)
    return judged + bool(task.rubric or unchecked)


def _grades_files(task: Task) -> bool:
    exists = any(assertion.type == "file_exists" for assertion in task.assertions)
    return bool(exists or task.expected_file or task.verifier)
