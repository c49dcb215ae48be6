"""The gate of `ratchet`: look at val after each block, and stop as soon as the answer is clear."""

from skillratchet.gates.decision import Condition, Decision, Outcome
from skillratchet.gates.pairs import Pairs

CONFIDENCE = 0.8  # the search may be this permissive because the verdict is strict
CREDIT = 0.1
LEAST_GAIN = 0.02  # smaller gains on train are as likely luck, so they earn no credit


def race(pairs: Pairs, train_gain: float, last_look: bool) -> Decision | None:
    """None asks for another block.

    `train_gain` is the share of train that the candidate was seen to fix. With that shown, val
    need not prove the gain again: it has only to rule out a loss, which takes far fewer rollouts.
    """
    if not pairs:
        reason = "No val task was finished by both versions."
        return Decision(gate="race", outcome="reject", reason=reason, split="val")
    comparison = pairs.compare(CONFIDENCE)
    difference, (low, high) = comparison.difference, comparison.interval
    credit = CREDIT * pairs.unit if train_gain >= LEAST_GAIN else 0.0
    outcome: Outcome
    if low > 0:
        outcome, reason = "accept", "It is clearly better on val."
    elif high < 0:
        outcome, reason = "reject", "It is clearly worse on val."
    elif low > -credit:
        outcome, reason = "accept", "It fixed train tasks, and val rules out a large loss."
    elif not last_look:
        return None
    elif credit and difference >= -credit:
        outcome, reason = "accept", "Val ran out undecided, so the fixes verified on train decide."
    else:
        outcome, reason = (
            "reject",
            "Val ran out undecided, and the fixes on train do not outweigh it.",
        )
    return Decision(
        gate="race",
        outcome=outcome,
        reason=reason,
        split="val",
        comparison=comparison,
        confidence=CONFIDENCE,
        threshold=-credit,
        conditions=[
            Condition(
                name="Verified on train",
                passed=credit > 0,
                detail=f"Fixes {train_gain:.1%} of the train tasks seen; "
                f"{LEAST_GAIN:.0%} or more earns credit.",
            ),
            Condition(
                name="Clears the threshold on val",
                passed=low > -credit,
                detail=f"{pairs.signed(difference)} over {comparison.n} tasks, "
                f"{CONFIDENCE:.0%} interval {pairs.signed(low)} to {pairs.signed(high)}, "
                f"against {pairs.signed(-credit)}.",
            ),
        ],
    )


def no_loss(pairs: Pairs) -> Decision:
    """For a candidate whose merit is that it is shorter."""
    comparison = pairs.compare(CONFIDENCE) if pairs else None
    holds = comparison is not None and comparison.difference >= -pairs.tie
    detail = f"{len(pairs.fixed)} tasks fixed and {len(pairs.broken)} broken of {len(pairs)}."
    return Decision(
        gate="no loss",
        outcome="accept" if holds else "reject",
        reason="It is shorter, and no worse on val." if holds else "It scored lower on val.",
        split="val",
        comparison=comparison,
        confidence=CONFIDENCE,
        conditions=[Condition(name="No lower on val", passed=holds, detail=detail)],
    )
