"""Two versions' scores on the tasks that both finished."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Self

from skillratchet.gates.intervals import Comparison, compare


@dataclass(frozen=True)
class Pairs:
    scores: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    bounded: bool = True

    @classmethod
    def of(
        cls, before: Mapping[str, float], after: Mapping[str, float], bounded: bool = True
    ) -> Self:
        return cls({task: (before[task], after[task]) for task in before if task in after}, bounded)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def before(self) -> list[float]:
        return [before for before, _ in self.scores.values()]

    @property
    def after(self) -> list[float]:
        return [after for _, after in self.scores.values()]

    @property
    def fixed(self) -> list[str]:
        return [task for task, (before, after) in self.scores.items() if after > before]

    @property
    def broken(self) -> list[str]:
        return [task for task, (before, after) in self.scores.items() if after < before]

    @property
    def means(self) -> tuple[float, float]:
        return fmean(self.before), fmean(self.after)

    @property
    def difference(self) -> float:
        """Rounded, so that 2 tasks in 100 reach a threshold of 0.02 and a tie is a tie."""
        before, after = self.means
        return round(after - before, 9)

    def mixed(self, other: Self, weight: float) -> Self:
        """Other scores of the same tasks, blended in with this weight."""

        def blend(task: str, side: int) -> float:
            return (1 - weight) * self.scores[task][side] + weight * other.scores[task][side]

        return replace(
            self, scores={task: (blend(task, 0), blend(task, 1)) for task in self.scores}
        )

    def describe(self) -> str:
        before, after = self.means
        return f"{before:.1%} to {after:.1%} over {len(self)} tasks"

    def compare(self, confidence: float = 0.95) -> Comparison:
        return compare(self.before, self.after, confidence, self.bounded)
