"""Kernels as the service stores them: the work that is queued, and what comes of it."""

from statistics import median
from typing import Literal

from pydantic import BaseModel

from skillratchet.equipment import need_to_build
from skillratchet.settings.kernel import KernelPolicy

Evidence = Literal["gpu_timed", "cpu_timed", "interpreted", "compiled_only"]

BUILD, MEASURE = "kernel_build", "kernel_measure"  # kinds of trial


class Samples(BaseModel):
    reference_ms: list[float]
    candidate_ms: list[float]
    overhead_ms: float

    @property
    def reference_median(self) -> float:
        return median(self.reference_ms)

    @property
    def candidate_median(self) -> float:
        return median(self.candidate_ms)


class KernelResult(BaseModel):
    correct: bool | None  # None: it compiled, and the device could not run it
    speedup: float | None = None
    interval: tuple[float, float] | None = None
    evidence: Evidence
    reason: str | None = None
    failure: str | None = None
    device: str | None = None
    policy: dict[str, str] = {}
    samples: Samples | None = None
    first_speedup: float | None = None
    delegated: bool | None = None
    warnings: list[str] = []
    seconds: float = 0  # that workers spent on building and measuring it

    @property
    def notes(self) -> list[str]:
        delegated = ["It still calls every PyTorch operator that the reference calls."]
        return [*(delegated if self.delegated else ()), *self.warnings]

    @property
    def state(self) -> str:
        """A speedup whose interval holds 1 is neither faster nor slower."""
        if not self.correct:
            return "failed" if self.failure else "compiled"
        if self.interval is None:
            return "correct"
        low, high = self.interval
        return "faster" if low > 1 else "slower" if high < 1 else "not clearly faster"


class KernelScores(BaseModel):
    """One version's rollouts at one level of evidence."""

    version: str
    split: str
    evidence: Evidence
    n: int
    correct: int
    weighted_speedup: float
    geometric_mean: float | None  # of the correct ones
    fast_p: dict[str, float]  # the share that is correct and more than p times as fast


def kernel_trial(
    problem: str, solution: str, policy: KernelPolicy
) -> tuple[dict[str, object], str]:
    """The payload of the trial that builds and then measures a solution, and what it needs."""
    assert policy.device
    followed = policy.model_dump(include=set(KernelPolicy.model_fields))
    job = {"problem": problem, "solution": solution} | followed
    return {"job": job}, need_to_build(policy.device)
