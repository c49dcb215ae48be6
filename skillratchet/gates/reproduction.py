"""The odds that an edit has fixed failures, from how each task fared without it and with it.

A task that always failed and now passes says much, and one that comes and goes says little. So each
has its own unknown pass rate, with a beta prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import exp, lgamma, prod

CITED, UNCITED = 0.7, 0.1  # the chance that a sound edit helps such a task
FIXED_PASS_RATE = 0.8
# A beta prior's weight, in rollouts. Tasks differ widely, and less so once they are fixed.
UNFIXED_WEIGHT, FIXED_WEIGHT = 0.8, 2.5
LEAST_WINS = 2


@dataclass
class Evidence:
    """One task's wins and losses."""

    without: list[bool]
    chance: float = CITED
    with_edit: list[bool] = field(default_factory=list)
    controls: list[bool] = field(default_factory=list)  # the parent's, made beside the edit's

    @property
    def net_wins(self) -> int:
        return max(sum(self.with_edit) - sum(self.controls), 0)

    def ratio(self, pass_rate: float) -> float:
        """How much likelier the results are if the edit fixed this task than if it did nothing."""
        without = self.without + self.controls
        fixed = _likelihood(self.with_edit, FIXED_PASS_RATE, FIXED_WEIGHT)
        before = _likelihood(without, pass_rate, UNFIXED_WEIGHT)
        alike = _likelihood(without + self.with_edit, pass_rate, UNFIXED_WEIGHT)
        return before * fixed / alike


def odds_of_a_fix(tasks: Sequence[Evidence], pass_rate: float, narrow: float) -> float:
    """The Bayes factor. `narrow` is the share of useless edits that fix one task and no other.

    `pass_rate` is the skill's own: where few tasks fail, more of the failures are bad luck.
    """
    ratios = [task.ratio(pass_rate) for task in tasks]
    general = prod(1 + t.chance * (ratio - 1) for t, ratio in zip(tasks, ratios, strict=True))
    return general / (1 - narrow + narrow * max(ratios, default=1))


def has_enough_wins(tasks: Sequence[Evidence]) -> bool:
    return sum(task.net_wins for task in tasks) >= LEAST_WINS


def _likelihood(results: Sequence[bool], mean: float, weight: float) -> float:
    wins, passes, fails = sum(results), mean * weight, (1 - mean) * weight
    return exp(_log_beta(passes + wins, fails + len(results) - wins) - _log_beta(passes, fails))


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
