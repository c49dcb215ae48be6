"""Loads a problem or a solution and makes its model. Runs only in the sandbox."""

import random
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn

from worker.kernels.errors import CandidateError
from worker.kernels.job import Job

_DTYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
}


def load(name: str, source: str, *needed: str) -> types.ModuleType:
    """Each file gets globals of its own, and lies on disk because Triton reads it back."""
    path = Path(f"{name}.py")
    path.write_text(source, encoding="utf-8")
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path.resolve())
    exec(compile(source, path.name, "exec"), module.__dict__)
    if missing := [attribute for attribute in needed if not hasattr(module, attribute)]:
        raise CandidateError("build", f"the {name} does not define {', '.join(missing)}")
    return module


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed(seed)


class Problem:
    """A problem file under a job's policy, on one device."""

    def __init__(self, job: Job, device: str) -> None:
        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = job.precision == "tf32"
        torch.backends.cudnn.allow_tf32 = job.precision == "tf32"
        self._training = job.mode == "train"
        self._dtype = _DTYPES[job.precision]
        self._device = torch.device(device)
        seed_all(0)  # some files draw their sizes as they load
        self.module = load("problem", job.problem, "Model", "get_inputs", "get_init_inputs")

    def inputs(self, seed: int) -> list[Any]:
        return self._draw(self.module.get_inputs, seed)

    def construct(self, model_class: Callable[..., nn.Module], seed: int) -> nn.Module:
        """Weights are never copied: both constructors draw them from the same seed."""
        arguments = self._draw(self.module.get_init_inputs, seed)
        seed_all(seed)
        ones, zeros = _filler(nn.init.ones_, seed), _filler(nn.init.zeros_, seed)
        with self._device, mock.patch.multiple(nn.init, ones_=ones, zeros_=zeros):
            model = model_class(*arguments)
        for parameter in model.parameters():
            _vary(parameter, seed)
        return model.to(self._device, self._dtype).train(self._training)

    def _draw(self, function: Callable[[], Any], seed: int) -> list[Any]:
        seed_all(seed)
        with self._device:
            return [self._place(value) for value in function()]

    def _place(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        dtype = self._dtype if value.is_floating_point() else value.dtype  # labels stay whole
        return value.to(self._device, dtype).contiguous()


def _filler(
    fill: Callable[[torch.Tensor], torch.Tensor], seed: int
) -> Callable[[torch.Tensor], torch.Tensor]:
    """Varies a layer's constants as it is made, so a constructor that repacks them sees it."""
    return lambda tensor: _vary(fill(tensor), seed)


def _vary(tensor: torch.Tensor, seed: int) -> torch.Tensor:
    """Shift a parameter that is all ones or all zeros, which a solution could otherwise ignore.

    The shift depends on its size alone, so a solution may name and order it as it likes.
    """
    if not isinstance(tensor, nn.Parameter) or tensor.is_meta or not tensor.is_floating_point():
        return tensor
    for constant in (0, 1):
        if bool((tensor == constant).all()):
            generator = torch.Generator().manual_seed(seed + constant)
            noise = torch.rand(tensor.shape, generator=generator, device="cpu")
            return tensor.add_((noise.to(tensor.device) - 0.5) / 2)
    return tensor
