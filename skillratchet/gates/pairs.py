"""Two versions' scores on the tasks that both finished."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from statistics import fmean
from typing import Self

from skillratchet.gates.intervals import Comparison, Score, compare, summarize
from skillratchet.wording import SHARE, SPEEDUP

# Timing the same kernel again moves one speedup by up to about this share, and a mean by this.
TIMING_NOISE, MEAN_NOISE = 0.1, 0.02


def _within(interval: tuple[float, float], least: float, most: float) -> tuple[float, float]:
    return float(max(interval[0], least)), float(min(interval[1], most))


@dataclass(frozen=True)
class Pairs:
    scores: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    bounded: bool = True  # shares. Scores that are neither these nor speedups are gains in one
    timed: bool = False  # speedups, which are unbounded and never twice the same

    @classmethod
    def of(
        cls,
        before: Mapping[str, float],
        after: Mapping[str, float],
        bounded: bool = True,
        timed: bool = False,
    ) -> Self:
        scores = {task: (before[task], after[task]) for task in before if task in after}
        return cls(scores, bounded, timed)

    def with_losses(self, before: Mapping[str, float]) -> Self:
        """As if the candidate had scored zero on each of these tasks that it did not finish."""
        return replace(self, scores={t: (s, 0.0) for t, s in before.items()} | dict(self.scores))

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
        return [task for task, (before, after) in self.scores.items() if self._above(after, before)]

    @property
    def broken(self) -> list[str]:
        return [task for task, (before, after) in self.scores.items() if self._above(before, after)]

    @property
    def means(self) -> tuple[float, float]:
        return fmean(self.before), fmean(self.after)

    @property
    def difference(self) -> float:
        """Rounded, so that 2 tasks in 100 reach a threshold of 0.02 and a tie is a tie."""
        before, after = self.means
        return round(after - before, 9)

    @property
    def unit(self) -> float:
        """What a threshold is a share of: a full score, or the earlier mean speedup."""
        return max(fmean(self.before), 1.0) if self.timed else 1.0

    @property
    def tie(self) -> float:
        """The largest difference that is none."""
        return MEAN_NOISE * self.unit if self.timed else 0.0

    def mixed(self, other: Self, weight: float) -> Self:
        """Other scores of the same tasks, blended in with this weight."""

        def blend(task: str, side: int) -> float:
            return (1 - weight) * self.scores[task][side] + weight * other.scores[task][side]

        scores = {task: (blend(task, 0), blend(task, 1)) for task in self.scores}
        return replace(other if weight else self, scores=scores)

    def describe(self) -> str:
        before, after = self.means
        return f"{self.score(before)} to {self.score(after)} over {len(self)} tasks"

    def score(self, value: float) -> str:
        return (SPEEDUP if self.timed else SHARE).score(value)

    def signed(self, difference: float) -> str:
        return SPEEDUP.change(difference) if self.timed else f"{difference:+z.1%}"

    def summarize(self) -> Score:
        """The later version's score."""
        score = summarize(self.after, self.bounded)
        return score.model_copy(update={"interval": _within(score.interval, *self._range)})

    def compare(self, confidence: float = 0.95) -> Comparison:
        comparison = compare(self.before, self.after, confidence, self.bounded)
        changed = {"fixed": len(self.fixed), "broken": len(self.broken)} if self.timed else {}
        least, most = self._range
        interval = _within(comparison.interval, least - most, most - least)
        return comparison.model_copy(update={"interval": interval, **changed})

    @property
    def _range(self) -> tuple[float, float]:
        """No speedup is below zero, and no gain is more than a whole share."""
        return (0, inf) if self.timed else (-inf, inf) if self.bounded else (-1, 1)

    def _above(self, one: float, other: float) -> bool:
        return one > other * (1 + TIMING_NOISE if self.timed else 1)
