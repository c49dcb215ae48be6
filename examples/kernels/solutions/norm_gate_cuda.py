"""One block a row, in CUDA C++. With no torch headers it builds in a few seconds."""

import ctypes

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void kernel(const float* x, const float* residual, const float* gate,
                       const float* weight, float* out, int width) {
  extern __shared__ float total[];
  __shared__ float squares;
  long at = (long)blockIdx.x * width;
  if (threadIdx.x == 0) squares = 0;
  __syncthreads();
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    total[i] = x[at + i] + residual[at + i];
    sum += total[i] * total[i];
  }
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(&squares, sum);
  __syncthreads();
  float scale = rsqrtf(squares / width + 1e-6f);
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[at + i] = total[i] * scale * weight[i] * gate[at + i] / (1 + __expf(-gate[at + i]));
}

extern "C" int norm_gate(const float* x, const float* residual, const float* gate,
                         const float* weight, float* out, int rows, int width) {
  kernel<<<rows, 256, width * sizeof(float)>>>(x, residual, gate, weight, out, width);
  return cudaGetLastError();
}
"""
library = ctypes.CDLL(
    load_inline("norm_gate", "", SOURCE, is_python_module=False, no_implicit_headers=True)
)


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x, residual, gate):
        out = torch.empty_like(x)
        pointers = [ctypes.c_void_p(t.data_ptr()) for t in (x, residual, gate, self.weight, out)]
        if status := library.norm_gate(*pointers, *x.shape):
            raise RuntimeError(f"the launch failed with CUDA error {status}")
        return out
