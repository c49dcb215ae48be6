"""Whether an output is the answer."""

import math

import torch

from worker.kernels.job import Precision

TOLERANCE = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2, "bf16": 5e-2}
_CHUNK = 1 << 24  # outputs can take gigabytes


def error(output: torch.Tensor, answer: torch.Tensor, precision: Precision) -> float:
    """The worst element's error in tolerances: up to 1 passes, and NaN never does.

    The absolute part of the tolerance follows the answer's size, so small outputs are no easier.
    """
    if not (answer.is_floating_point() or answer.is_complex()):
        return 0.0 if torch.equal(output, answer) else math.inf
    outputs, answers = (torch.split(tensor.reshape(-1), _CHUNK) for tensor in (output, answer))
    wide = torch.promote_types(answer.dtype, torch.float32)
    norm = math.hypot(*(_norm(part.to(wide)) for part in answers))
    typical = max(norm / math.sqrt(answer.numel()), torch.finfo(answer.dtype).tiny)
    worst = [
        ((got.to(wide) - wanted.to(wide)).abs() / (wanted.to(wide).abs() + typical)).max()
        for got, wanted in zip(outputs, answers, strict=True)
    ]
    result = float(torch.stack(worst).max()) / TOLERANCE[precision]
    return math.inf if math.isnan(result) else result


def _norm(values: torch.Tensor) -> float:
    """Scaled first, because the squares of very large or small values do not fit."""
    largest = float(values.abs().max())
    return largest and largest * float(torch.linalg.vector_norm(values / largest))
