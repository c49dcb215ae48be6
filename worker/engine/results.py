"""Rollouts as a method sees them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from skillratchet.datasets import Task
from skillratchet.grading import Grade
from skillratchet.outcome import Outcome
from skillratchet.settings.run import Metric

Quantity = Metric | Literal["tokens", "seconds"]


@dataclass(frozen=True, slots=True)
class Measure:
    """A finished rollout's numbers: all that a method learns of a held-out task."""

    version: str
    task_id: str
    hard: float
    soft: float
    tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Rollout(Measure):
    """A finished rollout on a train task, with everything that happened."""

    task: Task
    outcome: Outcome
    grade: Grade

    @property
    def passed(self) -> bool:
        return self.hard >= 1

    def beats(self, other: "Rollout", metric: Metric) -> bool:
        """Of two timed scores, one is higher only if their intervals are apart."""
        if self.grade.interval and other.grade.interval:
            return self.grade.interval[0] > other.grade.interval[1]
        return bool(getattr(self, metric) > getattr(other, metric))


def task_scores(measures: Iterable[Measure], version: str, metric: Quantity) -> dict[str, float]:
    """One score a task, with its repeats averaged."""
    repeats: dict[str, list[float]] = defaultdict(list)
    for measure in measures:
        if measure.version == version:
            repeats[measure.task_id].append(getattr(measure, metric))
    return {task: fmean(scores) for task, scores in repeats.items()}
