"""The gate of `lite`: a change on val that is too small to mean anything is `flat`."""

from skillratchet.gates.decision import Condition, Decision, Outcome, unmeasured
from skillratchet.gates.pairs import Pairs


def dead_band(scores: Pairs, soft: Pairs, band: float, soft_gain: float) -> Decision:
    if not scores:
        return unmeasured("dead band")
    band, soft_gain = band * scores.unit, soft_gain * soft.unit
    gains, gains_softly = scores.difference >= band, soft.difference >= soft_gain
    outcome: Outcome
    if gains:
        outcome, reason = "accept", "Its gain on val clears the dead band."
    elif scores.difference <= -band:
        outcome, reason = "reject", "Its loss on val is beyond the dead band."
    elif gains_softly:
        outcome, reason = "accept", "It is within the dead band, but gains in partial credit."
    else:
        outcome, reason = "flat", "It is within the dead band."
    return Decision(
        gate="dead band",
        outcome=outcome,
        reason=reason,
        split="val",
        comparison=scores.compare(),
        threshold=band,
        conditions=[
            Condition(
                name="Clears the dead band",
                passed=gains,
                detail=f"{scores.describe()}, against ±{scores.score(band)}.",
            ),
            Condition(
                name="Or gains in partial credit",
                passed=gains_softly,
                detail=f"{soft.describe()}, against {soft.signed(soft_gain)}.",
            ),
        ],
    )
