"""A run's tasks, in the order that its seed fixes."""

import random
from collections.abc import Sequence

from skillratchet.archive import datasets, skills
from skillratchet.datasets import Split, Task
from skillratchet.settings.run import NO_SKILL
from worker.engine.context import RunContext
from worker.harnesses.base import Assignment


def load_tasks(context: RunContext, split: Split) -> list[Task]:
    with context.archive.scope(context.run.project_id) as scope:
        if split == "test":
            compared = {context.run.seed_version, context.settings.against or NO_SKILL} - {NO_SKILL}
            versions = [skills.get_version(scope, version) for version in compared]
            tasks = datasets.unseen_tests(scope, context.run.dataset, versions)
        else:
            tasks = datasets.tasks(scope, context.run.dataset, [split])
    distinct = _distinct(tasks)
    random.Random(f"{context.settings.seed} {split}").shuffle(distinct)
    return distinct


def _distinct(tasks: Sequence[Task]) -> list[Task]:
    """Copies of a task would share one rollout, which must not count as several samples."""
    first: dict[str, Task] = {}
    for task in tasks:
        first.setdefault(Assignment.of(task).model_dump_json(), task)
    return list(first.values())
