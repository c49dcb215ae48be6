"""Scores and results in words, the same in the dashboard, the terminal and reports."""

from dataclasses import dataclass

from skillratchet.kernels import KernelResult, KernelScores
from skillratchet.records import Report, Shrinkage, TestResult

_OPENINGS = {
    "improved": "The {} improved",
    "worse": "The {} got worse",
    "inconclusive": "No gain is proved",
}
_AFTER_SHRINKING = {
    "improved": "at no worse a score",
    "worse": "and got worse",
    "inconclusive": "but a loss is not ruled out",
}


@dataclass(frozen=True)
class Scale:
    """How a run's scores are written."""

    factor: float
    digits: int
    sign: str  # after a score
    unit: str  # after a difference

    def score(self, value: float) -> str:
        return f"{self.factor * value:.{self.digits}f}{self.sign}"

    def tick(self, value: float) -> str:
        return f"{self.factor * value:.4g}{self.sign}"

    def signed(self, difference: float) -> str:
        return f"{self.factor * difference:+z.{self.digits}f}"

    def change(self, difference: float) -> str:
        return self.signed(difference) + self.unit

    def span(self, interval: tuple[float, float]) -> str:
        return " to ".join(map(self.signed, interval))


SHARE = Scale(100, 1, "%", " points")
SPEEDUP = Scale(1, 2, "×", "×")
GAIN = Scale(100, 1, " pt", " points")


def scale_of(harness: str | None) -> Scale:
    return {"kernel": SPEEDUP, "inner-run": GAIN}.get(harness or "", SHARE)


def tested_on(test: TestResult) -> str:
    if not (tasks := test.these_tasks):
        return f"{test.n} test tasks"
    return f"{test.n} fresh rollouts of {tasks} task{'s' * (tasks != 1)}"


def headline(
    verdict: str | None, report: Report, scale: Scale = SHARE, subject: str = "skill"
) -> str | None:
    if (test := report.test) and verdict == "unchanged":
        return f"No edit was kept. The seed scores {scale.score(test.seed)} on {tested_on(test)}."
    if test and verdict:
        more, opening = test.tasks_to_settle, _opening(verdict, test.shrink).format(subject)
        opening += ", on these tasks only" if test.these_tasks else ""
        units = "rollouts" if test.these_tasks else "test tasks"
        return (
            f"{opening}: {scale.score(test.seed)} to {scale.score(test.best)} "
            f"on {tested_on(test)}, {_change(test.difference, test.interval, scale)}."
            + (f" About {more:,} more {units} would settle it." if more else "")
        )
    if not (score := report.score):
        return None
    low, high = map(scale.score, score.interval)
    sentence = (
        f"It scores {scale.score(score.mean)} on {score.n} {score.split} tasks "
        f"(95% interval {low} to {high})."
    )
    if other := report.against:
        name = "no skill" if other.version == "none" else f"version {other.version[:8]}"
        change = _change(other.difference, other.interval, scale)
        sentence += (
            f" Against {name} at {scale.score(other.mean)} that is {change}: {other.verdict}."
        )
    return sentence


def speedup(result: KernelResult) -> str:
    assert result.speedup and result.interval
    return f"{SPEEDUP.score(result.speedup)} ({' to '.join(map(SPEEDUP.score, result.interval))})"


def kernel_scores(scores: KernelScores) -> str:
    mean = scores.geometric_mean
    shares = ", ".join(f"fast_{p} {share:.0%}" for p, share in scores.fast_p.items())
    return (
        f"{scores.correct} of {scores.n} {scores.split} rollouts correct ({scores.evidence})"
        + (f", at a geometric mean of {SPEEDUP.score(mean)}" if mean else "")
        + f"; {shares}."
    )


def _opening(verdict: str, shrink: Shrinkage | None) -> str:
    if shrink is None:
        return _OPENINGS[verdict]
    sizes = f"from {shrink.seed_tokens:,} to {shrink.best_tokens:,} tokens"
    return f"The skill shrank {sizes}, {_AFTER_SHRINKING[verdict]}"


def _change(difference: float, interval: tuple[float, float], scale: Scale) -> str:
    return f"{scale.change(difference)} (95% interval {scale.span(interval)})"
