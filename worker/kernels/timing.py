"""From paired clocks to a speedup and its interval, and the rule for when to stop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from worker.kernels.job import Device, Samples

MIN_PAIRS, USUAL_PAIRS, MAX_PAIRS, BLOCK = 8, 16, 240, 4
SECONDS = 2.0
TIGHT = {"cuda": 0.025, "cpu": 0.08}
# Two processes that run the same code differ by about this much, which no number of pairs shows.
BETWEEN_PROCESSES = {"cuda": 0.01, "cpu": 0.025}
_MISS = 0.02  # under 0.05, to pay for looking at the interval more than once
_SHORTEST = 0.1  # of the overhead: the judge cannot vouch for less


class Clocks(NamedTuple):
    claimed: float  # by the child, around forward alone
    outer: float  # by the judge, with the cost of handing over


Pair = tuple[Clocks, Clocks]  # reference, candidate


@dataclass(frozen=True)
class Timing:
    speedup: float
    low: float
    high: float
    samples: Samples


def estimate(pairs: Sequence[Pair], device: Device) -> Timing:
    """The overhead comes from the reference, so a candidate has no say in what it is excused."""
    overhead = median(reference.outer - reference.claimed for reference, _ in pairs)
    reference_ms = [_counted(reference, overhead) * 1e3 for reference, _ in pairs]
    candidate_ms = [_counted(candidate, overhead) * 1e3 for _, candidate in pairs]
    ratios = sorted(r / c for r, c in zip(reference_ms, candidate_ms, strict=True))
    speedup, skip, margin = median(ratios), _outside(len(ratios)), 1 + BETWEEN_PROCESSES[device]
    return Timing(
        speedup,
        min(ratios[skip], speedup / margin),
        max(ratios[-1 - skip], speedup * margin),
        Samples(reference_ms=reference_ms, candidate_ms=candidate_ms, overhead_ms=overhead * 1e3),
    )


def sample(next_pair: Callable[[], Pair], device: Device) -> Timing:
    """Add pairs until the interval is tight, or time is up."""
    deadline = time.monotonic() + SECONDS
    pairs = [next_pair() for _ in range(MIN_PAIRS)]
    while True:
        timing = estimate(pairs, device)
        tight = timing.high - timing.low <= TIGHT[device] * timing.speedup
        enough = (tight and len(pairs) >= USUAL_PAIRS) or len(pairs) >= MAX_PAIRS
        if enough or time.monotonic() > deadline:
            return timing
        pairs += [next_pair() for _ in range(BLOCK)]


def _counted(clocks: Clocks, overhead: float) -> float:
    return max(clocks.claimed, clocks.outer - overhead, _SHORTEST * overhead)


def _outside(n: int) -> int:
    """How many of n sorted values lie beyond each end of a distribution-free median interval."""
    skip, tail = 0, 1
    while (tail := tail + math.comb(n, skip + 1)) / 2**n <= _MISS / 2:
        skip += 1
    return skip
