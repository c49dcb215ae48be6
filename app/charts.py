"""Where things go in the charts. Positions are percentages, so a chart fits any width."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

from app.comparing import ComparedMethod, ComparedRun
from skillratchet.kernels import Samples
from skillratchet.records import SplitScore, StepRecord


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], about: int = 5, least_span: float = 0.05) -> Self:
        """Round ticks that take in all the values."""
        finite = [value for value in values if math.isfinite(value)]
        low, high = min(finite), max(finite)
        high = max(high, low + least_span)
        rough = (high - low) / about
        power = 10 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([index * step for index in range(first, last + 1)])

    def at(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * min(max((value - low) / (high - low), 0), 1), 2)

    def x(self, value: float) -> str:
        return f"{self.at(value)}%"

    def y(self, value: float) -> str:
        return f"{100 - self.at(value):.2f}%"


@dataclass(frozen=True)
class Point:
    step: int
    spent: float
    version: str
    score: SplitScore
    kept: bool
    behind: int  # how many of its step's points are drawn to its right


@dataclass(frozen=True)
class ScoreChart:
    points: list[Point]
    best: list[tuple[float, float]]  # the corners of the line of the best version so far
    x: Axis
    y: Axis


@dataclass(frozen=True)
class Side:
    name: str
    calls: list[float]
    median: float


@dataclass(frozen=True)
class TimingChart:
    sides: list[Side]
    axis: Axis
    beyond: int  # calls off the axis


def timing_chart(samples: Samples) -> TimingChart:
    """From zero, so that lengths compare. One stalled call must not squeeze the rest together."""
    named = {"reference": samples.reference_ms, "solution": samples.candidate_ms}
    sides = [Side(name, calls, median(calls)) for name, calls in named.items()]
    calls = [*samples.reference_ms, *samples.candidate_ms]
    axis = Axis.over([0, min(max(calls), 2 * max(side.median for side in sides))], least_span=1e-4)
    return TimingChart(sides, axis, sum(ms > axis.ticks[-1] for ms in calls))


@dataclass(frozen=True)
class Gain:
    method: str
    spent: float
    difference: float
    interval: tuple[float, float]
    run: str | None = None  # or else it is the method's mean


@dataclass(frozen=True)
class GainChart:
    points: list[Gain]
    by_cost: bool
    x: Axis
    y: Axis


def gain_chart(
    rows: Sequence[ComparedRun], methods: Sequence[ComparedMethod], by_cost: bool
) -> GainChart | None:
    points = []
    for row in rows:
        if (test := row.run.test) and row.run.method and row.run.scale is rows[0].run.scale:
            spent = (row.usd or 0) if by_cost else row.run.usage.rollouts
            points.append(Gain(row.run.method, spent, test.difference, test.interval, row.run.id))
    for mean in methods:
        spent = (mean.usd or 0) if by_cost else mean.rollouts
        points.append(Gain(mean.method, spent, mean.gain.difference, mean.gain.interval))
    if not points:
        return None
    x = Axis.over([0, *(point.spent for point in points)], least_span=1e-4 if by_cost else 5)
    y = Axis.over([0, *(end for point in points for end in point.interval)])
    return GainChart(points, by_cost, x, y)


def score_chart(steps: Sequence[StepRecord], seed: str, by_cost: bool) -> ScoreChart | None:
    points = [point for step in steps for point in _points(step, by_cost)]
    if not points:
        return None
    on_seed = (d.comparison for step in steps for d in step.decisions if d.parent == seed)
    start = (comparison.before for comparison in on_seed if comparison)
    best = [(0.0, score)] if (score := next(start, None)) is not None else []
    leaders = {(step.number, step.best_version) for step in steps}
    for point in (point for point in points if (point.step, point.version) in leaders):
        best += [(point.spent, best[-1][1])] if best else []
        best.append((point.spent, point.score.mean))
    end = _spent(steps[-1], by_cost)
    best += [(end, best[-1][1])] if best else []
    scores = [*(y for _, y in best), *(end for point in points for end in point.score.interval)]
    x = Axis.over([0, end], least_span=1e-4 if by_cost else 5)
    return ScoreChart(points, best, x, Axis.over(scores))


def kept_in(step: StepRecord) -> set[str]:
    """A candidate may meet several gates, and the last has the say."""
    accepted = {decision.candidate: decision.accepted for decision in step.decisions}
    return {version for version, kept in accepted.items() if kept} | {step.best_version}


def _points(step: StepRecord, by_cost: bool) -> Iterator[Point]:
    """A step's candidates share one position, so they fan out to the left of its best."""
    spent, kept = _spent(step, by_cost), kept_in(step)
    scores = {
        candidate.version: candidate.score for candidate in step.candidates if candidate.score
    }
    for behind, version in enumerate(sorted(scores, key=lambda v: v == step.best_version)[::-1]):
        yield Point(step.number, spent, version, scores[version], version in kept, behind)


def _spent(step: StepRecord, by_cost: bool) -> float:
    return (step.usd or 0) if by_cost else step.rollouts
