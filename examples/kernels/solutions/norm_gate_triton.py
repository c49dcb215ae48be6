"""One program a row, in Triton."""

import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def kernel(x, residual, gate, weight, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    at = tl.program_id(0).to(tl.int64) * width + columns
    total = tl.load(x + at, inside, 0.0) + tl.load(residual + at, inside, 0.0)
    scale = tl.rsqrt(tl.sum(total * total) / width + 1e-6)
    g = tl.load(gate + at, inside, 0.0)
    result = total * scale * tl.load(weight + columns, inside, 0.0) * g * tl.sigmoid(g)
    tl.store(out + at, result, inside)


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x, residual, gate):
        rows, width = x.shape
        out = torch.empty_like(x)
        block = triton.next_power_of_2(width)
        kernel[(rows,)](x, residual, gate, self.weight, out, width, BLOCK=block, num_warps=8)
        return out
