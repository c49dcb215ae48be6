"""Whether an edit has fixed the failures that it cites."""

from collections.abc import Sequence

MOST_TRIES = 3
LEAST_WINS = 2  # two tasks once, or one task twice
LEAST_SHARE = 0.3  # of all the rollouts tried, so that trying more cannot win by chance
WORTH_A_SECOND_TRY = 3  # cited tasks


def is_verified(wins: Sequence[int], cited: int) -> bool | None:
    """`wins` counts, for each try so far, the cited tasks on which the edit beat its parent.

    None asks for another try.
    """
    if sum(wins) >= max(LEAST_WINS, LEAST_SHARE * cited * len(wins)):
        return True
    near_miss = wins[-1] > 0 or (len(wins) == 1 and cited >= WORTH_A_SECOND_TRY)
    return None if near_miss and len(wins) < MOST_TRIES else False
