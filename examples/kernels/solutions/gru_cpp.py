"""One matrix product a layer for the inputs, and the recurrence as one C++ loop."""

import ctypes

from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <math.h>

extern "C" void recur(const float* given, const float* weight, const float* bias,
                      const float* state, float* __restrict out, int steps, int batch, int n) {
  float sums[3 * n];
  for (long row = 0; row < (long)steps * batch; row++, given += 3 * n) {
    const float* h = row < batch ? state + row * n : out + (row - batch) * n;
    for (int j = 0; j < 3 * n; j++) sums[j] = bias[j];
    for (int k = 0; k < n; k++)
      for (int j = 0; j < 3 * n; j++) sums[j] += h[k] * weight[k * 3 * n + j];
    for (int j = 0; j < 2 * n; j++) sums[j] = 1 / (1 + expf(-given[j] - sums[j]));
    for (int j = 0; j < n; j++) {
      float fresh = tanhf(given[2 * n + j] + sums[j] * sums[2 * n + j]);
      out[row * n + j] = fresh + sums[n + j] * (h[j] - fresh);
    }
  }
}
"""
flags = ["-O3", "-march=native", "-ffast-math"]
library = ctypes.CDLL(
    load_inline("gru", SOURCE, extra_cflags=flags, is_python_module=False, no_implicit_headers=True)
)


class ModelNew(nn.Module):
    def __init__(self, features, hidden, layers):
        super().__init__()
        self.gru = nn.GRU(features, hidden, layers)

    def forward(self, sequence, state):
        for (w_in, w_state, b_in, b_state), first in zip(self.gru.all_weights, state, strict=True):
            given = nn.functional.linear(sequence, w_in, b_in)
            sequence = given.new_empty(len(given), *first.shape)
            tensors = given, w_state.t().contiguous(), b_state, first, sequence
            library.recur(*(ctypes.c_void_p(t.data_ptr()) for t in tensors), *sequence.shape)
        return sequence
