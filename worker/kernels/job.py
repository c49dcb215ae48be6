"""What goes into the evaluator and what comes out. All of it is plain JSON."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from worker.kernels.errors import BadJobError, Failure

Device = Literal["cpu", "cuda"]
Precision = Literal["fp32", "tf32", "fp16", "bf16"]
Mode = Literal["train", "eval"]
Baseline = Literal["eager", "compile"]
Evidence = Literal["gpu_timed", "cpu_timed", "interpreted", "compiled_only"]

CHOICES: dict[str, tuple[str, ...]] = {
    "device": get_args(Device),
    "precision": get_args(Precision),
    "mode": get_args(Mode),
    "baseline": get_args(Baseline),
}
_IMPORTS_TRITON = re.compile(r"^\s*(import|from)\s+triton\b", re.MULTILINE)
_JUST_IN_TIME = re.compile(
    r"\b(triton|tilelang|cutlass|cupy|numba|nvrtc|jit|subprocess)\b|compile\("
)


@dataclass(frozen=True)
class Job:
    """One solution to one problem, both as source text, and the policy that both sides follow."""

    problem: str
    solution: str
    device: Device = "cpu"
    precision: Precision = "fp32"
    mode: Mode = "train"
    baseline: Baseline = "eager"
    timeout: float = 60  # seconds that the candidate may run in all, its build apart
    build_timeout: float = 300
    arch: str = ""  # such as "9.0a"; by default that of the building host's card

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                raise BadJobError(f"{name} must be one of {', '.join(allowed)}")
        if not (0 < self.timeout <= 86400 and 0 < self.build_timeout <= 86400):
            raise BadJobError("a timeout must be above 0 seconds and at most a day")
        if not re.fullmatch(r"(\d+\.\da?)?", self.arch):
            raise BadJobError("arch must be a compute capability, such as 8.0 or 9.0a")

    @property
    def uses_triton(self) -> bool:
        return bool(_IMPORTS_TRITON.search(self.solution))

    @property
    def may_compile_when_called(self) -> bool:
        return bool(_JUST_IN_TIME.search(self.solution))

    @property
    def evidence(self) -> Evidence:
        if self.device == "cuda":
            return "gpu_timed"
        if "__global__" in self.solution:
            return "compiled_only"
        return "interpreted" if self.uses_triton else "cpu_timed"

    @property
    def policy(self) -> dict[str, str]:
        return {"precision": self.precision, "mode": self.mode, "baseline": self.baseline}

    @property
    def build_key(self) -> str:
        return digest(self.problem, self.solution, self.device, self.precision, self.mode)


class Build(TypedDict):
    """A build's product, which any host with the same toolchain can measure."""

    key: str
    toolchain: str
    arch: str
    files: dict[str, str]  # base64, by relative path
    failure: Failure | None
    reason: str | None
    cached: bool


class Samples(TypedDict):
    reference_ms: list[float]
    candidate_ms: list[float]
    overhead_ms: float


class Result(TypedDict):
    correct: bool | None  # None: it compiled, and nothing here could run it
    speedup: float | None
    interval: list[float] | None
    evidence: Evidence
    reason: str | None
    failure: Failure | None
    device: str | None
    policy: dict[str, str]
    samples: Samples | None
    first_speedup: float | None  # a winner's first measurement, which is not the one that counts
    delegated: bool | None  # it still calls every PyTorch operator that the reference calls
    warnings: list[str]


def untimed_result(job: Job, failure: Failure | None = None, reason: str | None = None) -> Result:
    return Result(
        correct=False if failure else None,
        speedup=None,
        interval=None,
        evidence=job.evidence,
        reason=reason,
        failure=failure,
        device=None,
        policy=job.policy,
        samples=None,
        first_speedup=None,
        delegated=None,
        warnings=[],
    )


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()
