"""The gate of the objective `shrink`: fewer tokens at no worse a score."""

from skillratchet.datasets import Split
from skillratchet.gates.decision import Condition, Decision, all_of, unmeasured
from skillratchet.gates.pairs import Pairs


def shorter(over_seed: Pairs, tokens: tuple[int, int], margin: float, split: Split) -> Decision:
    """`tokens` are the parent's and the candidate's.

    The score is held against the seed's, so that small losses cannot add up. The search may use
    half of the margin, which leaves the other half to the final test's interval.
    """
    if not over_seed:
        return unmeasured("shorter", split)
    (before, after), threshold = tokens, -margin * over_seed.unit / 2
    conditions = [
        Condition(name="Fewer tokens", passed=after < before, detail=f"{before:,} to {after:,}."),
        Condition(
            name="No worse than the seed",
            passed=over_seed.difference >= threshold,
            detail=f"{over_seed.describe()}, against {over_seed.signed(threshold)}.",
        ),
    ]
    return all_of("shorter", split, over_seed.compare(), threshold, conditions)
