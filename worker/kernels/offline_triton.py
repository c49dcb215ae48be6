"""Makes Triton compile each kernel that is launched, for a GPU that is not there."""

import contextlib
import importlib
from collections.abc import Callable
from typing import Any

from worker.kernels.errors import CandidateError


class _AbsentGpu:
    """As much of a Triton driver as compiling needs."""

    def __init__(self, arch: str) -> None:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        self._target = target("cuda", int(arch.rstrip("a").replace(".", "")), 32)

    def get_current_target(self) -> Any:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _compile_config


def compile_instead_of_launching(arch: str) -> None:
    triton = importlib.import_module("triton")
    run = triton.JITFunction.run

    def compile_only(function: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            kernel = run(function, *args, **kwargs | {"warmup": True})
        except triton.CompilationError as error:
            raise CandidateError("build", f"{error}\n{error.__cause__ or ''}".strip()) from error
        _compile_launcher(kernel)
        return kernel

    triton.runtime.driver.set_active(_AbsentGpu(arch))
    triton.JITFunction.run = compile_only


def _compile_config(launch: Callable[[], None], **_: Any) -> list[float]:
    """The autotuner then visits every configuration. It alone may find that one is unusable."""
    with contextlib.suppress(Exception):
        launch()
        return [1.0] * 3
    return [float("inf")] * 3


def _compile_launcher(kernel: Any) -> None:
    """These C stubs link to the driver. A host without one leaves them to the first call."""
    nvidia = importlib.import_module("triton.backends.nvidia.driver")
    with contextlib.suppress(Exception):
        nvidia.CudaUtils()
        nvidia.CudaLauncher(kernel.src, kernel.metadata)
