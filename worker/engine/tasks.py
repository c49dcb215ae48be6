"""A run's tasks, in the order that its seed fixes."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from skillratchet.archive import datasets, skills
from skillratchet.datasets import SPLITS, Split, Task
from skillratchet.settings.run import NO_SKILL
from worker.engine.context import RunContext
from worker.engine.results import Measure
from worker.harnesses.base import Assignment


def load_tasks(context: RunContext, split: Split) -> list[Task]:
    with context.archive.scope(context.run.project_id) as scope:
        if context.settings.these_tasks_only and split != "regression":
            whole = datasets.tasks(scope, context.run.dataset, SPLITS)
            tasks = [task.model_copy(update={"split": split}) for task in whole]
        elif split == "test":
            compared = {context.run.seed_version, context.settings.against or NO_SKILL} - {NO_SKILL}
            versions = [skills.get_version(scope, version) for version in compared]
            tasks = datasets.unseen_tests(scope, context.run.dataset, versions)
        else:
            tasks = datasets.tasks(scope, context.run.dataset, [split])
    distinct = _distinct(tasks)
    random.Random(f"{context.settings.seed} {split}").shuffle(distinct)
    return distinct


def repeats_apart(measures: Sequence[Measure]) -> list[Measure]:
    """Each repeat as a task of its own. When the tasks are given, only rollouts are a sample."""
    repeats: dict[tuple[str, str], Iterator[int]] = defaultdict(count)
    return [
        replace(each, task_id=f"{each.task_id} {next(repeats[each.version, each.task_id])}")
        for each in measures
    ]


def _distinct(tasks: Sequence[Task]) -> list[Task]:
    """Copies of a task would share one rollout, which must not count as several samples."""
    first: dict[str, Task] = {}
    for task in tasks:
        first.setdefault(Assignment.of(task).model_dump_json(), task)
    return list(first.values())
