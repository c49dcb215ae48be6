"""Runs one model in the sandbox, the reference and the candidate alike.

A solution can rewrite all of this, so nothing here is trusted: it sees no answer, gives no verdict,
and its clock counts only as far as the judge's allows.
"""

import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from worker.kernels import extensions, memory, models
from worker.kernels.errors import CandidateError
from worker.kernels.job import Job
from worker.kernels.wire import Message


class Runner:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._tick = torch.zeros(1, device=job.device)
        self._inputs: list[Any] = []

    def load_reference(self, seed: int, compile_cache: str) -> Message:
        self._problem = models.Problem(self._job, self._job.device)
        self._eager = self._problem.construct(self._problem.module.Model, seed)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = compile_cache
        compiled = self._job.baseline == "compile"
        self._model: Callable[..., Any] = torch.compile(self._eager) if compiled else self._eager
        self._inputs = self._problem.inputs(seed)
        return self.run()

    def load_candidate(self, seed: int, files: dict[str, str], hint: str | None) -> None:
        if self._job.evidence == "interpreted":
            os.environ["TRITON_INTERPRET"] = "1"
            torch.Tensor.is_cuda = True  # solutions assert it
        extensions.unpack(files)
        extensions.load_only(hint)
        self._problem = models.Problem(self._job, self._job.device)
        solution = models.load("solution", self._job.solution, "ModelNew")
        self._model = self._eager = self._problem.construct(solution.ModelNew, seed)
        self._inputs = self._problem.inputs(seed)

    def draw(self, seed: int) -> Message:
        self._drawn = _tensors(self._problem.inputs(seed))
        memory.synchronize(self._tick)
        return {"inputs": [self._describe(tensor) for tensor in self._drawn]}

    def prepare(self, seed: int, move: bool) -> Message:
        """Name the tensors that the judge is to fill: the last call's, or new ones."""
        self._output = self._drawn = []
        if move:
            self._inputs = [
                torch.empty_like(value) if isinstance(value, torch.Tensor) else value
                for value in self._inputs
            ]
        models.seed_all(seed)  # so that dropout agrees
        memory.synchronize(self._tick)
        return {"inputs": [self._describe(tensor) for tensor in _tensors(self._inputs)]}

    def run(self) -> Message:
        memory.synchronize(self._tick.zero_())  # the card changes process before the clock starts
        start = time.perf_counter()
        output = self._model(*self._inputs)
        memory.synchronize(self._tick)
        seconds = time.perf_counter() - start
        return {"seconds": seconds, "output": self._export(output)}

    def trace(self) -> Message:
        with _Operators() as operators:
            self._eager(*self._inputs)
        memory.synchronize(self._tick)
        return {"operators": operators.counts}

    def _export(self, output: Any) -> Message:
        if type(output) is not torch.Tensor or output.device != self._tick.device:
            kind = f"{type(output).__name__} on {getattr(output, 'device', 'no device')}"
            raise CandidateError("wrong", f"forward must return one plain tensor, not a {kind}")
        order = sorted(range(output.dim()), key=lambda axis: -output.stride()[axis])
        dense = output.permute(order).contiguous()  # no copy for channels-last or a transpose
        memory.synchronize(dense)
        self._output = [dense]
        return self._describe(dense) | {"shape": list(output.shape), "order": order}

    def _describe(self, tensor: torch.Tensor) -> Message:
        dtype = str(tensor.dtype).removeprefix("torch.")
        place = memory.locate(tensor, gpu=self._job.device == "cuda")
        return {"shape": list(tensor.shape), "dtype": dtype, "place": place}


class _Operators(TorchFunctionMode):
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        first = result[0] if type(result) is tuple and result else result
        if isinstance(first, torch.Tensor):
            self.counts[getattr(func, "__name__", "")] += 1
        return result


def _tensors(values: list[Any]) -> list[torch.Tensor]:
    return [value for value in values if isinstance(value, torch.Tensor)]
