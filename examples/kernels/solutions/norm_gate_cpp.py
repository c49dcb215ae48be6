"""One pass over each row, in C++. With no torch headers it builds in about a second."""

import ctypes

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <math.h>

extern "C" void norm_gate(const float* x, const float* residual, const float* gate,
                          const float* weight, float* __restrict out, int rows, int width) {
  for (long row = 0; row < rows; row++) {
    long at = row * width;
    float squares = 0;
    for (int i = 0; i < width; i++) {
      out[at + i] = x[at + i] + residual[at + i];
      squares += out[at + i] * out[at + i];
    }
    float scale = 1 / sqrtf(squares / width + 1e-6f);
    for (int i = 0; i < width; i++)
      out[at + i] *= scale * weight[i] * gate[at + i] / (1 + expf(-gate[at + i]));
  }
}
"""
library = ctypes.CDLL(
    load_inline(
        "norm_gate",
        SOURCE,
        extra_cflags=["-O3", "-march=native", "-ffast-math"],
        is_python_module=False,
        no_implicit_headers=True,
    )
)


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x, residual, gate):
        out = torch.empty_like(x)
        pointers = [ctypes.c_void_p(t.data_ptr()) for t in (x, residual, gate, self.weight, out)]
        library.norm_gate(*pointers, *x.shape)
        return out
