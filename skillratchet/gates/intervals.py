"""Intervals for a mean score, and for the paired difference between two versions.

Wilson's, Tango's and the t interval all hold the true means that would not make the observed
one surprising. They differ in the variance that they expect of a task at a given true mean.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import BaseModel, ConfigDict

CONFIDENCE = 0.95
POWER = 0.8
ROUNDING = 1e-9  # averages that differ by less are equal

# The rule of three: what n tasks never showed may still happen on three tasks in n.
_UNSEEN_TASKS = 3
_CHANCE_FLIPS = 0.1  # the share of tasks assumed to change outcome by luck alone


class Score(BaseModel):
    """The mean over n tasks, with its 95% interval."""

    model_config = ConfigDict(frozen=True)

    n: int
    mean: float
    interval: tuple[float, float]


class Comparison(BaseModel):
    """Two versions on the same n tasks. `fixed` tasks scored higher after, `broken` ones lower."""

    model_config = ConfigDict(frozen=True)

    n: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float]
    p_value: float  # two-sided, against no difference
    fixed: int
    broken: int
    test: Literal["tango", "t"]


@dataclass(frozen=True)
class _Estimate:
    n: int
    mean: float
    variance_at: Callable[[float], float]
    limits: tuple[float, float]
    degrees: float = math.inf

    def interval(self, confidence: float) -> tuple[float, float]:
        from scipy.special import stdtrit  # half a second that only a computation should pay

        critical = float(stdtrit(self.degrees, (1 + confidence) / 2))

        def plausible(truth: float) -> bool:
            return self.n * (self.mean - truth) ** 2 <= critical**2 * self.variance_at(truth)

        low, high = self.limits
        return _edge(plausible, self.mean, low), _edge(plausible, self.mean, high)

    def p_value(self) -> float:
        from scipy.special import stdtr

        if self.mean == 0:
            return 1.0
        statistic = abs(self.mean) * math.sqrt(self.n / self.variance_at(0))
        return 2 * float(stdtr(self.degrees, -statistic))


def summarize(scores: Sequence[float], bounded: bool = True) -> Score:
    """Summarize one score a task. `bounded` says that no score can leave 0 to 1."""
    _check(scores)
    if bounded and _pass_or_fail(scores):
        estimate = _Estimate(len(scores), fmean(scores), lambda rate: rate * (1 - rate), (0, 1))
    else:
        estimate = _student(scores, scores, (0, 1) if bounded else None)
    return Score(n=estimate.n, mean=estimate.mean, interval=estimate.interval(CONFIDENCE))


def compare(
    before: Sequence[float],
    after: Sequence[float],
    confidence: float = CONFIDENCE,
    bounded: bool = True,
) -> Comparison:
    """Compare scores that are paired by position, one a task, with repeats already averaged."""
    scores = [*before, *after]
    _check(scores)
    changes = [new - old for old, new in zip(before, after, strict=True)]
    fixed = sum(change > ROUNDING for change in changes)
    broken = sum(change < -ROUNDING for change in changes)
    tango = bounded and _pass_or_fail(scores)
    if tango:
        estimate = _tango(fixed, broken, len(changes))
    else:
        estimate = _student(changes, scores, (-1, 1) if bounded else None)
    return Comparison(
        n=estimate.n,
        before=fmean(before),
        after=fmean(after),
        difference=estimate.mean,
        interval=estimate.interval(confidence),
        p_value=estimate.p_value(),
        fixed=fixed,
        broken=broken,
        test="tango" if tango else "t",
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, keeping their order."""
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def smallest_detectable_gain(n: int) -> float:
    """The gain in pass rate that n tasks would show four times in five; 1 if none would."""
    critical, sure = (NormalDist().inv_cdf(level) for level in ((1 + CONFIDENCE) / 2, POWER))

    def missed(gain: float) -> bool:
        changed = min(1.0, gain + _CHANCE_FLIPS)
        noise = critical * math.sqrt(changed) + sure * math.sqrt(changed - gain**2)
        return gain * math.sqrt(n) <= noise

    return _edge(missed, 0.0, 1.0)


def _check(scores: Sequence[float]) -> None:
    if not scores or not all(map(math.isfinite, scores)):
        raise ValueError("An interval needs at least one task, and finite scores.")


def _pass_or_fail(scores: Sequence[float]) -> bool:
    return set(scores) <= {0, 1}


def _tango(fixed: int, broken: int, n: int) -> _Estimate:
    """Tango (1998), from the likeliest share of broken tasks given the true difference."""

    def variance_at(truth: float) -> float:
        linear = (2 * n - fixed + broken) * truth - fixed - broken
        discriminant = linear**2 + 8 * n * broken * truth * (1 - truth)
        share_broken = (math.sqrt(max(0.0, discriminant)) - linear) / (4 * n)
        return 2 * share_broken + truth * (1 - truth)

    return _Estimate(n, (fixed - broken) / n, variance_at, (-1, 1))


def _student(
    values: Sequence[float], scores: Sequence[float], limits: tuple[float, float] | None
) -> _Estimate:
    """The t interval for `values`, with a floor on the variance and room for a long tail."""
    n, mean = len(values), fmean(values)
    degrees = max(1, n - 1)
    squares = math.fsum((value - mean) ** 2 for value in values)
    # Towards a long tail the variance grows with the mean, at the rate of the third moment over
    # the second. A sample short of tail values understates both.
    growth = math.fsum((value - mean) ** 3 for value in values) / squares if squares else 0.0
    if min(scores) < 0 or max(scores) > 1:
        limits = None
    unseen_move_squared = 1.0 if limits else fmean(score**2 for score in scores) or 1.0
    floor = unseen_move_squared * _UNSEEN_TASKS / (n + _UNSEEN_TASKS)

    def variance_at(truth: float) -> float:
        return max(floor, squares / degrees + max(0.0, growth * (truth - mean)))

    return _Estimate(n, mean, variance_at, limits or (-math.inf, math.inf), degrees)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where `holds` stops being true on the way from `inside` to `outside`, by bisection."""
    if math.isinf(outside):
        step = math.copysign(1.0, outside)
        while holds(inside + step):
            step *= 2
        outside = inside + step
    while (middle := (inside + outside) / 2) not in (inside, outside):
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return outside
