"""The gate of `skillopt`: any rise on val is accepted, and a tie is not."""

from skillratchet.gates.decision import Condition, Decision, Outcome, unmeasured
from skillratchet.gates.pairs import Pairs


def strict(over_current: Pairs, over_best: Pairs, metric: str) -> Decision:
    """The candidate, paired with the current version and with the best."""
    if not over_current or not over_best:
        return unmeasured("strict")
    current, best = (
        Condition(
            name=name, passed=pairs.difference > pairs.tie, detail=f"{metric}: {pairs.describe()}."
        )
        for name, pairs in (("Above the current", over_current), ("Above the best", over_best))
    )
    outcome: Outcome
    if not current.passed:
        outcome, reason = "reject", "It is not above the current version on val."
    elif best.passed:
        outcome, reason = "accept_new_best", "It is above every version so far on val."
    else:
        outcome, reason = "accept", "It is above the current version on val, but not the best."
    return Decision(
        gate="strict",
        outcome=outcome,
        reason=reason,
        split="val",
        comparison=over_current.compare(),
        threshold=over_current.tie,
        conditions=[current, best],
    )
