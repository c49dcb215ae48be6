"""Scores over results. Evidence levels are summed up apart, never together."""

from collections.abc import Iterable, Sequence
from statistics import fmean, geometric_mean
from typing import TypedDict

from worker.kernels.job import Evidence, Result

FAST_P = (0, 0.5, 0.8, 1, 1.5, 2)
TIMED = ("gpu_timed", "cpu_timed")


class Summary(TypedDict):
    n: int
    correct: int
    weighted_speedup: float | None
    geometric_mean: float | None
    fast_p: dict[str, float] | None


def weighted_speedup(result: Result) -> float | None:
    """The speedup where correct, 0 where it failed, and None where it passed but was not timed."""
    return 0.0 if result["correct"] is False else result["speedup"]


def summarize(results: Iterable[Result]) -> dict[Evidence, Summary]:
    levels: dict[Evidence, list[Result]] = {}
    for result in results:
        levels.setdefault(result["evidence"], []).append(result)
    return {level: _summary(group, level in TIMED) for level, group in levels.items()}


def _summary(results: Sequence[Result], timed: bool) -> Summary:
    speedups = [weighted_speedup(result) or 0.0 for result in results]
    earned = [speedup for speedup in speedups if speedup]
    return Summary(
        n=len(results),
        correct=sum(result["correct"] is True for result in results),
        weighted_speedup=fmean(speedups) if timed else None,
        geometric_mean=geometric_mean(earned) if earned else None,
        fast_p={f"{p:g}": fmean(s > p for s in speedups) for p in FAST_P} if timed else None,
    )
