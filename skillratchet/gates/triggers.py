"""How well a description makes an agent load the skill when it should, and only then."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel


class TriggerScores(BaseModel):
    """A ratio with nothing under its line is None."""

    rollouts: int
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, rollouts: Iterable[tuple[bool, bool]]) -> Self:
        """From whether each rollout should have loaded the skill, and whether it did."""
        counts = Counter(rollouts)
        right, missed, needless = counts[True, True], counts[True, False], counts[False, True]
        return cls(
            rollouts=counts.total(),
            precision=_ratio(right, right + needless),
            recall=_ratio(right, right + missed),
            f1=_ratio(2 * right, 2 * right + missed + needless),
        )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
