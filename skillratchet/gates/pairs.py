"""Two versions' scores on the tasks that both finished."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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

    def compare(self, confidence: float = 0.95) -> Comparison:
        return compare(self.before, self.after, confidence, self.bounded)
