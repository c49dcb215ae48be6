"""A dataset, and what its answers say about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from skillratchet.datasets.task import Task, fold

_MAX_LABELS = 200
_MAX_LABEL_LENGTH = 80
# By Good and Turing, the share of answers seen once is the chance that the next one is new.
_MAX_SEEN_ONCE = 0.1


class Baseline(NamedTuple):
    answer: str
    score: float


@dataclass(frozen=True)
class Dataset:
    tasks: list[Task]
    warnings: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # field -> the file's column
    blobs: dict[str, bytes] = field(default_factory=dict)  # the tasks' files, by hash

    @cached_property
    def constant_baseline(self) -> Baseline | None:
        return constant_baseline(self.tasks)

    @cached_property
    def labels(self) -> list[str] | None:
        return closed_labels(self.tasks)


def constant_baseline(tasks: Sequence[Task]) -> Baseline | None:
    """The one answer that is right most often. None when no task has an expected answer."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for answers, count in Counter(task.answers for task in tasks).items():
        for folded, answer in {fold(answer): answer for answer in answers}.items():
            counts[spellings.setdefault(folded, answer)] += count
    if not counts:
        return None
    answer, count = counts.most_common(1)[0]
    return Baseline(answer, count / len(tasks))


def closed_labels(tasks: Sequence[Task]) -> list[str] | None:
    """The sorted answers, when they are a small set of short texts that tasks share."""
    if not all(task.expected for task in tasks):
        return None
    counts = Counter(answer for task in tasks for answer in task.answers)
    closed = (
        2 <= len(counts) <= _MAX_LABELS
        and sum(count == 1 for count in counts.values()) <= _MAX_SEEN_ONCE * len(tasks)
        and all(len(label) <= _MAX_LABEL_LENGTH and "\n" not in label for label in counts)
        and not any(label.startswith(("{", "[")) for label in counts)
    )
    return sorted(counts) if closed else None
