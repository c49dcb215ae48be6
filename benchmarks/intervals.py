"""How often the verdict's interval covers a known true difference, on simulated scores.

Run `python -m benchmarks.intervals`. It prints the table in docs/verdict.md.
"""

from collections.abc import Callable
from statistics import fmean

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skillratchet.gates.intervals import compare
from skillratchet.gates.verdict import verdict_of

DRAWS = 2_000
SIZES = (12, 50, 300)
POPULATION = 400_000

Scores = NDArray[np.float64]
Scenario = Callable[[Generator, bool], tuple[Scores, Scores]]


def pass_rates(random: Generator, gain: bool, repeats: int) -> tuple[Scores, Scores]:
    """Tasks are mostly easy or mostly hard. The gain makes three in ten nearly certain."""
    chance = random.beta(0.6, 0.5, POPULATION)
    helped = np.where(gain & (random.random(POPULATION) < 0.3), 0.97, chance)
    return random.binomial(repeats, chance) / repeats, random.binomial(repeats, helped) / repeats


def rare_differences(random: Generator, gain: bool) -> tuple[Scores, Scores]:
    """One task in twenty changes: to full marks, or with no gain to a fresh draw."""
    before = random.beta(2, 3, POPULATION)
    changed = 1.0 if gain else random.beta(2, 3, POPULATION)
    return before, np.where(random.random(POPULATION) < 0.05, changed, before)


def rare_collapses(random: Generator, gain: bool) -> tuple[Scores, Scores]:
    """Most tasks gain a little and one in twenty falls to zero, which cancels it if no gain."""
    before = random.uniform(0.6, 0.85, POPULATION)
    after = before * (1.15 if gain else 1 / 0.95)
    return before, np.where(random.random(POPULATION) < 0.05, 0.0, after)


def speedups(random: Generator, gain: bool) -> tuple[Scores, Scores]:
    """Log-normal speedups, zero when wrong. The gain is more right answers and faster ones."""
    headroom = random.lognormal(0, 0.8, POPULATION)

    def attempt(right: float, faster: float) -> Scores:
        correct = random.random(POPULATION) < right
        return correct * headroom * random.lognormal(faster, 0.4, POPULATION)

    return attempt(0.6, 0), attempt(0.8, 0.3) if gain else attempt(0.6, 0)


def jackpots(random: Generator, gain: bool) -> tuple[Scores, Scores]:
    """Speedups near 1, but one task in twenty reaches 10: after only, or on either side."""

    def attempt(share: float) -> Scores:
        usual = random.lognormal(0, 0.2, POPULATION)
        return np.where(random.random(POPULATION) < share, 10.0, usual)

    return attempt(0.0 if gain else 0.05), attempt(0.05)


SCENARIOS: dict[str, tuple[Scenario, bool]] = {
    "pass or fail": (lambda random, gain: pass_rates(random, gain, repeats=1), True),
    "mean of 3 repeats": (lambda random, gain: pass_rates(random, gain, repeats=3), True),
    "soft, rare differences": (rare_differences, True),
    "soft, rare collapses": (rare_collapses, True),
    "skewed speedups": (speedups, False),
    "speedups, rare jackpots": (jackpots, False),
}


def measure(scenario: Scenario, bounded: bool, n: int, gain: bool) -> tuple[float, float, float]:
    """Coverage, the share of `improved` verdicts, and the mean width."""
    random = np.random.default_rng([n, gain])
    before, after = scenario(random, gain)
    truth = float(np.mean(after - before)) if gain else 0.0
    comparisons = [
        compare(before[tasks].tolist(), after[tasks].tolist(), bounded=bounded)
        for tasks in random.integers(POPULATION, size=(DRAWS, n))
    ]
    intervals = [comparison.interval for comparison in comparisons]
    return (
        fmean(low <= truth <= high for low, high in intervals),
        fmean(verdict_of(comparison) == "improved" for comparison in comparisons),
        fmean(high - low for low, high in intervals),
    )


def main() -> None:
    print("| scores | n | gain: covered | width | `improved` | no gain: covered | `improved` |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (scenario, bounded) in SCENARIOS.items():
        for n in SIZES:
            covered, found, width = measure(scenario, bounded, n, gain=True)
            null_covered, false_found, _ = measure(scenario, bounded, n, gain=False)
            print(
                f"| {name} | {n} | {covered:.1%} | {width:.2f} | {found:.1%} "
                f"| {null_covered:.1%} | {false_found:.1%} |"
            )


if __name__ == "__main__":
    main()
