"""Builds a solution by running it in the sandbox with no GPU, and collects what it compiled."""

import importlib.metadata
import importlib.util
import os
import platform
import shutil
import sys
from unittest import mock

import torch

from worker.kernels import cards, extensions, models, offline_triton
from worker.kernels.child import Child, describe, shorten
from worker.kernels.errors import BadJobError, CandidateError, HostError
from worker.kernels.job import Job
from worker.kernels.wire import Message

_FORMAT = 1  # raise it when what a build holds changes


def toolchain() -> str:
    """What a build depends on at the place where it is loaded."""
    triton = importlib.metadata.version("triton") if importlib.util.find_spec("triton") else "none"
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    system = f"{platform.machine()} {' '.join(platform.libc_ver())}"
    return f"Python {python}, torch {torch.__version__}, triton {triton}, {system} ({_FORMAT})"


def build(job: Job, request: Message) -> Message:
    _require_tools(job)
    arch = request["arch"]
    with Child(lambda: _Builder(job, arch), job.build_timeout, cores=cards.build_cores()) as child:
        child.await_start()
        try:
            child.call("load_problem")
        except CandidateError as error:
            raise BadJobError(f"the problem does not load: {error}") from error
        try:
            reply = child.call("build")
        except CandidateError as error:
            return {"files": {}, "failure": error.failure, "reason": str(error)}
    reason = shorten(str(reply["reason"])) if reply.get("reason") else None
    return {"files": reply.get("files"), "failure": None, "reason": reason}


def _require_tools(job: Job) -> None:
    """A missing compiler must not pass for the candidate's mistake."""
    from torch.utils.cpp_extension import CUDA_HOME

    if job.device == "cuda" and not torch.version.cuda:
        raise HostError("this host's torch has no CUDA; use the device cpu")
    if job.uses_triton and not importlib.util.find_spec("triton"):
        raise HostError("this solution needs triton")
    programs = ["ninja", os.environ.get("CXX", "c++")] if "load_inline" in job.solution else []
    if "__global__" in job.solution:
        programs.append(f"{CUDA_HOME}/bin/nvcc" if job.device == "cuda" else "nvcc")
    if missing := [program for program in programs if not shutil.which(program)]:
        raise HostError(f"this solution needs {' and '.join(missing)}")


class _Builder:
    def __init__(self, job: Job, arch: str) -> None:
        self._job, self._arch = job, arch
        self._for_gpu = job.evidence != "cpu_timed"
        os.environ.update(CUDA_VISIBLE_DEVICES="", TORCH_CUDA_ARCH_LIST=arch)
        os.environ["TORCH_EXTENSIONS_DIR"] = "."
        extensions.unpack({})

    def load_problem(self) -> None:
        self._problem = models.Problem(self._job, "meta" if self._for_gpu else "cpu")

    def build(self) -> Message:
        """An error that may come of having no GPU is left for the measurement to settle."""
        self._intercept_compilers()
        try:
            self._reach_kernels()
        except CandidateError:
            raise
        except SyntaxError as error:
            raise CandidateError("build", describe(error)) from error
        except Exception as error:
            return self._product(describe(error))
        return self._product(None)

    def _intercept_compilers(self) -> None:
        if self._job.evidence == "compiled_only":
            extensions.compile_without_linking(self._arch)
        else:
            extensions.compile_on_demand()
        if self._job.uses_triton:
            offline_triton.compile_instead_of_launching(self._arch)
        if self._for_gpu:
            _pretend_gpu(self._arch)

    def _reach_kernels(self) -> None:
        solution = models.load("solution", self._job.solution, "ModelNew")
        if self._job.uses_triton or self._has_unreached_extension():
            model = self._problem.construct(solution.ModelNew, 0)
            if self._job.uses_triton or self._has_unreached_extension():
                model(*self._problem.inputs(0))

    def _has_unreached_extension(self) -> bool:
        return "load_inline" in self._job.solution and not extensions.LIBRARIES.exists()

    def _product(self, error: str | None) -> Message:
        files = extensions.pack()
        if self._job.evidence == "compiled_only" and not files:
            raise CandidateError("build", error or "no CUDA source reached load_inline")
        return {"files": files, "reason": error}


def _pretend_gpu(arch: str) -> None:
    """Tensors without data stand in for a card's, and pass the checks that solutions make."""
    capability = tuple(int(part) for part in arch.rstrip("a").split("."))
    mock.patch.multiple(torch.Tensor, is_cuda=True, cuda=lambda t, *_, **__: t.to("meta")).start()
    mock.patch.multiple(
        torch.cuda, is_available=lambda: True, get_device_capability=lambda *_: capability
    ).start()
