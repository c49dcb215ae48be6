"""How kernels are asked for, checked and timed."""

from typing import Literal

from pydantic import Field

from skillratchet.settings.base import Settings

Device = Literal["cpu", "cuda"]
Backend = Literal["cuda", "triton", "cpp"]

TIMED_BACKENDS: dict[Device, tuple[Backend, ...]] = {"cuda": ("cuda", "triton"), "cpu": ("cpp",)}


class KernelPolicy(Settings):
    """What the reference and the solution both follow."""

    device: Device | None = Field(None, description="Default: cuda, if a worker has a card.")
    precision: Literal["fp32", "tf32", "fp16", "bf16"] = Field(
        "fp32", description="For both sides. It also sets the tolerance."
    )
    mode: Literal["train", "eval"] = Field(
        "train", description="In `train`, batch statistics and dropout are live."
    )
    baseline: Literal["eager", "compile"] = Field(
        "eager", description="What a speedup is over. `compile` is `torch.compile`."
    )
    timeout: float = Field(
        60, gt=0, le=86_400, description="Seconds that a solution may run, its build apart."
    )


class KernelSettings(KernelPolicy):
    backend: Backend | None = Field(
        None, description="What the target is asked to write. Default: cuda, or cpp on the CPU."
    )
    turns: int = Field(
        1, ge=1, le=20, description="Solutions a rollout. Each is told how the last one did."
    )
