"""A result in one plain sentence, the same in the dashboard, the terminal and reports."""

from skillratchet.records import Report

_OPENINGS = {
    "improved": "The skill improved",
    "worse": "The skill got worse",
    "inconclusive": "No gain is proved",
}


def headline(verdict: str | None, report: Report) -> str | None:
    if (test := report.test) and verdict == "unchanged":
        return f"No edit was kept. The seed scores {test.seed:.1%} on {test.n} test tasks."
    if test and verdict:
        more = test.tasks_to_settle
        return (
            f"{_OPENINGS[verdict]}: {test.seed:.1%} to {test.best:.1%} on {test.n} test tasks, "
            f"{_change(test.difference, test.interval)}."
            + (f" About {more:,} more test tasks would settle it." if more else "")
        )
    if not (score := report.score):
        return None
    low, high = score.interval
    sentence = (
        f"It scores {score.mean:.1%} on {score.n} {score.split} tasks "
        f"(95% interval {low:.1%} to {high:.1%})."
    )
    if other := report.against:
        name = "no skill" if other.version == "none" else f"version {other.version[:8]}"
        change = _change(other.difference, other.interval)
        sentence += f" Against {name} at {other.mean:.1%} that is {change}: {other.verdict}."
    return sentence


def _change(difference: float, interval: tuple[float, float]) -> str:
    low, high = (100 * end for end in interval)
    return f"{100 * difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
