"""What a comparison on test allows a run to claim."""

import math
from statistics import NormalDist
from typing import Literal

from skillratchet.gates.intervals import CONFIDENCE, POWER, ROUNDING, Comparison

Verdict = Literal["improved", "inconclusive", "worse", "unchanged"]


def verdict_of(comparison: Comparison) -> Verdict:
    """Never `unchanged`: that is for a run whose best version is its seed."""
    return non_inferiority_verdict(comparison, margin=0.0)


def non_inferiority_verdict(comparison: Comparison, margin: float) -> Verdict:
    """For a version with fewer tokens: `improved` when a loss of `margin` is ruled out."""
    low, high = comparison.interval
    if low > -margin:
        return "improved"
    return "worse" if high < 0 else "inconclusive"


def tasks_to_settle(comparison: Comparison) -> int | None:
    """About how many more tasks would settle it four times in five, if the difference is real.

    None when it is settled already, or when there is no difference to confirm.
    """
    size = abs(comparison.difference)
    if verdict_of(comparison) != "inconclusive" or size < ROUNDING:
        return None
    low, high = comparison.interval
    reach = size - low if comparison.difference > 0 else size + high
    headroom = 1 + NormalDist().inv_cdf(POWER) / NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    more = math.ceil(comparison.n * ((headroom * reach / size) ** 2 - 1))
    return round(more, 2 - len(str(more)))  # two digits are all that an estimate can claim
