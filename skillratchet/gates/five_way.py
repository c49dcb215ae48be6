"""The gates of `evolver`: five conditions on each iteration, and now and then a check on val."""

from dataclasses import dataclass, field

from skillratchet.datasets import Split
from skillratchet.gates.decision import Condition, Decision, all_of, unmeasured
from skillratchet.gates.intervals import ROUNDING
from skillratchet.gates.pairs import Pairs
from skillratchet.settings.methods import EvolverSettings

JITTER_SECONDS = 0.25  # a mean latency moves this much with the provider's load alone
QUALITY = "Quality"

Change = tuple[float, float]  # before and after


@dataclass(frozen=True)
class Readings:
    """What rollouts measured of two versions."""

    quality: Pairs
    tokens: Pairs = field(default_factory=Pairs)
    seconds: Pairs = field(default_factory=Pairs)
    regression: Pairs = field(default_factory=Pairs)
    trigger_f1: Change | None = None


def five_way(readings: Readings, limits: EvolverSettings, split: Split) -> Decision:
    if not (quality := readings.quality):
        return unmeasured("five-way", split)
    least = limits.min_delta * quality.unit
    conditions = [
        _gains(QUALITY, quality, least),
        _keeps("Trigger F1", readings.trigger_f1, limits.trigger_tolerance),
        _grows_little("Tokens", readings.tokens, limits.max_token_increase),
        _grows_little("Latency", readings.seconds, limits.max_latency_increase, JITTER_SECONDS),
        _regression(readings.regression, limits),
    ]
    return all_of("five-way", split, quality.compare(), least, conditions)


def holdout(
    val: Pairs, regression: Pairs, preferences: tuple[int, int] | None, limits: EvolverSettings
) -> Decision:
    """L3. `preferences` counts the tasks on which a blind judge chose the old and the new."""
    if not val:
        return unmeasured("L3")
    least = -limits.holdout_tolerance * val.unit
    conditions = [
        _gains("Holdout", val, least),
        _regression(regression, limits),
        _preferred(preferences),
    ]
    return all_of("L3", "val", val.compare(), least, conditions)


def _gains(name: str, pairs: Pairs, least: float) -> Condition:
    detail = f"{pairs.describe()}, against {pairs.signed(least)}."
    return Condition(name=name, passed=pairs.difference >= least, detail=detail)


def _regression(pairs: Pairs, limits: EvolverSettings) -> Condition:
    return _keeps("Regression", pairs.means if pairs else None, limits.regression_tolerance)


def _keeps(name: str, change: Change | None, tolerance: float) -> Condition:
    if change is None:
        return _not_applicable(name)
    before, after = change
    least = before * (1 - tolerance)
    detail = f"{before:.1%} to {after:.1%}, against at least {least:.1%}."
    return Condition(name=name, passed=after >= least - ROUNDING, detail=detail)


def _grows_little(name: str, pairs: Pairs, share: float, jitter: float = 0) -> Condition:
    if not any(pairs.before):  # some providers report no usage
        return _not_applicable(name)
    before, after = pairs.means
    most = before + max(before * share, jitter)
    detail = f"{before:,.2f} to {after:,.2f} a rollout, against at most {most:,.2f}."
    return Condition(name=name, passed=after <= most + ROUNDING, detail=detail)


def _preferred(preferences: tuple[int, int] | None) -> Condition:
    if preferences is None:
        return _not_applicable("Blind A/B")
    old, new = preferences
    detail = f"The judge chose the new output {new} times, and the old {old} times."
    return Condition(name="Blind A/B", passed=new >= old, detail=detail)


def _not_applicable(name: str) -> Condition:
    return Condition(name=name, passed=None, detail="Not applicable: nothing measures it.")
