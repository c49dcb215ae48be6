"""Each layer as one Triton kernel. Three TF32 products give fp32's accuracy on the tensor cores."""

from itertools import pairwise

import triton
import triton.language as tl
from torch import nn

TILE = 128


@triton.jit
def kernel(x, weight, bias, out, M, N, K: tl.constexpr, RELU: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    depth = tl.arange(0, 32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, K, 32):
        across, down = k + depth[None, :], k + depth[:, None]
        left = tl.load(x + rows * K + across, (rows < M) & (across < K), 0.0)
        right = tl.load(weight + columns * K + down, (columns < N) & (down < K), 0.0)
        total = tl.dot(left, right, total, input_precision="tf32x3")
    total += tl.load(bias + columns, columns < N, 0.0)
    if RELU:
        total = tl.maximum(total, 0.0)
    tl.store(out + rows * N + columns, total, (rows < M) & (columns < N))


class ModelNew(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, x):
        for layer in self.layers:
            out = x.new_empty(len(x), layer.out_features)
            grid = [triton.cdiv(size, TILE) for size in out.shape]
            sizes, relu = (*out.shape, layer.in_features), layer is not self.layers[-1]
            kernel[tuple(grid)](x, layer.weight, layer.bias, out, *sizes, relu, TILE, num_warps=8)
            x = out
        return x
