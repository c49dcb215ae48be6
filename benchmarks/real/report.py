"""The tables. A result is one method's run on one task with one seed, and its scores on test."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, variance
from typing import Any

from scipy.special import stdtrit

from benchmarks.tables import print_table
from skillratchet.gates.intervals import summarize

Result = dict[str, Any]
ByTask = Mapping[str, Sequence[Result]]  # each in the order of the seeds


def mean_over_tasks(values: Sequence[Sequence[float]]) -> tuple[float, float | None]:
    """With half its 95% t interval, from how the seeds of each task differ.

    Each seed has its own tasks, so that covers the luck of both the search and the test.
    """
    mean, seeds = fmean(map(fmean, values)), len(values[0])
    if seeds < 2:
        return mean, None
    error = sqrt(fmean(map(variance, values)) / (len(values) * seeds))
    return mean, float(stdtrit(len(values) * (seeds - 1), 0.975)) * error


def print_tables(results: Mapping[str, ByTask]) -> None:
    scores = {
        method: [[100 * fmean(run["scores"]) for run in runs] for runs in by_task.values()]
        for method, by_task in results.items()
    }
    tasks = next(iter(results.values()))
    print_table(
        ["method", *tasks, "mean", "`ratchet` is ahead by"],
        (
            [method, *map(_pooled, by_task.values()), _mean(scores[method]), _lead(scores, method)]
            for method, by_task in results.items()
        ),
    )
    print_table(
        [
            "task",
            "method",
            "test, by seed",
            "rollouts",
            "optimizer calls",
            "replies cut",
            "minutes",
            "skill tokens",
        ],
        ([task, method, *_details(results[method][task])] for task in tasks for method in results),
    )


def _pooled(runs: Sequence[Result]) -> str:
    score = summarize([each for run in runs for each in run["scores"]])
    return (
        f"{100 * score.mean:.1f} ({100 * score.interval[0]:.0f} to {100 * score.interval[1]:.0f})"
    )


def _mean(values: Sequence[Sequence[float]], sign: str = "") -> str:
    mean, reach = mean_over_tasks(values)
    return f"{mean:{sign}.1f}" + ("" if reach is None else f" ± {reach:.1f}")


def _lead(scores: Mapping[str, Sequence[Sequence[float]]], method: str) -> str:
    if method == "ratchet" or "ratchet" not in scores:
        return ""
    by_task = zip(scores["ratchet"], scores[method], strict=True)
    return _mean([[a - b for a, b in zip(*both, strict=True)] for both in by_task], "+")


def _details(runs: Sequence[Result]) -> list[str]:
    def mean(name: str) -> float:
        return fmean(run[name] for run in runs)

    return [
        ", ".join(f"{100 * fmean(run['scores']):.0f}" for run in runs),
        f"{mean('rollouts'):.0f}",
        f"{mean('optimizer_calls'):.1f}",
        f"{mean('cut_off'):.1f}",
        f"{mean('seconds') / 60:.1f}",
        f"{mean('skill_tokens'):,.0f}",
    ]
