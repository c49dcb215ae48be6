"""Finds inputs on which a problem tells a real answer from a lazy one, before any candidate."""

import secrets
from collections.abc import Callable
from typing import NamedTuple, TypedDict

import torch

from worker.kernels import compare
from worker.kernels.errors import BadJobError
from worker.kernels.job import Precision

Inputs = list[torch.Tensor]
_CLEARLY = 3  # tolerances by which a lazy answer must miss
_NUDGE = 2**-23  # one rounding error of fp32


class Variation(NamedTuple):
    """Applied to the problem's floating-point inputs."""

    scale: float = 1
    signed: bool = False

    def apply(self, inputs: Inputs) -> Inputs:
        for tensor in filter(torch.is_floating_point, inputs):
            if self.signed:
                tensor.mul_(torch.empty_like(tensor).bernoulli_().mul_(2).sub_(1))
            if self.scale != 1:  # never quite the same scale, or a mean would never move
                tensor.mul_(self.scale * (1 + secrets.randbelow(1000) / 1000))
        return inputs

    def __str__(self) -> str:
        scaled = f" scaled by about {self.scale:g}" if self.scale != 1 else ""
        return f"the problem's inputs{scaled}{' with random signs' * self.signed}"


PLAIN = Variation()
_FOR_TIMING = (PLAIN, Variation(2), Variation(1e3, signed=True), Variation(1e6, signed=True))
_HIDDEN = (Variation(signed=True), Variation(3, signed=True), Variation(0.01))


class Screening(TypedDict):
    timed: Variation
    checked: list[Variation]
    warnings: list[str]


class Screener:
    def __init__(
        self,
        draw: Callable[[Variation], Inputs],
        answer: Callable[[Inputs], torch.Tensor],
        precision: Precision,
    ) -> None:
        self._draw, self._answer, self._precision = draw, answer, precision

    def screen(self) -> Screening:
        timed = self._find_telling_inputs()
        checked = [PLAIN, *filter(self._is_stable, _HIDDEN)]
        warnings = [] if timed == PLAIN else [f"as drawn, the inputs test little; timed on {timed}"]
        if not any(variation.signed for variation in (timed, *checked)):
            warnings.append("negative inputs are not checked: the reference is unstable on them")
        if self._forgets(timed):
            warnings.append("the answer ignores the first quarter of the first input")
        return Screening(timed=timed, checked=checked, warnings=warnings)

    def _find_telling_inputs(self) -> Variation:
        flaw = self._flaw(PLAIN)
        if flaw is None:
            return PLAIN
        for variation in _FOR_TIMING[1:]:
            if self._flaw(variation) is None and self._is_stable(variation):
                return variation
        raise BadJobError(f"the problem cannot tell a kernel from a fake: {flaw}")

    def _flaw(self, variation: Variation) -> str | None:
        stale, answer = (self._answer(self._draw(variation)) for _ in range(2))
        if not answer.numel() or not bool(answer.isfinite().all()):
            return "its output is empty or not finite"
        lazy = {
            "zeros pass": torch.zeros_like(answer.flatten()[0]),
            "a constant passes": stale.flatten()[0],
            "the answer to other inputs passes": stale,
        }
        for flaw, output in lazy.items():
            if self._error(output.expand_as(answer), answer) < _CLEARLY:
                return flaw
        return None

    def _is_stable(self, variation: Variation) -> bool:
        """Where rounding alone moves the answer, an honest kernel would fail."""
        inputs = self._draw(variation)
        try:
            answer = self._answer(inputs)
        except BadJobError:  # these values are outside the problem's domain
            return False
        for tensor in filter(torch.is_floating_point, inputs):
            nudge = max(_NUDGE, torch.finfo(tensor.dtype).eps / 2)
            tensor.addcmul_(tensor, torch.empty_like(tensor).uniform_(-2 * nudge, 2 * nudge))
        return self._error(self._answer(inputs), answer) < 1 / _CLEARLY

    def _forgets(self, variation: Variation) -> bool:
        """A recurrence that forgets lets a solution skip its early steps."""
        inputs = self._draw(variation)
        if not inputs or inputs[0].dim() == 0 or len(inputs[0]) < 4:
            return False
        answer, early = self._answer(inputs), len(inputs[0]) // 4
        inputs[0][:early] = self._draw(variation)[0][:early]
        return self._error(self._answer(inputs), answer) <= 1

    def _error(self, output: torch.Tensor, answer: torch.Tensor) -> float:
        return compare.error(output, answer, self._precision)
