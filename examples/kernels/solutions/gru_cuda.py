"""A block runs one sequence through a whole layer. Written with torch's headers, as most
KernelBench solutions are, so its build takes most of a minute."""

from torch import nn
from torch.utils.cpp_extension import load_inline

DECLARATION = "at::Tensor recur(at::Tensor given, at::Tensor weight, at::Tensor bias, at::Tensor h)"
SOURCE = """
__global__ void kernel(const float* given, const float* __restrict__ weight, const float* bias,
                       const float* state, float* out, int steps, int n) {
  extern __shared__ float h[];
  float* sums = h + n;
  int j = threadIdx.x;
  if (j < n) h[j] = state[blockIdx.x * n + j];
  for (long row = blockIdx.x; row < (long)steps * gridDim.x; row += gridDim.x) {
    float input = given[row * 3 * n + j], last = j < n ? given[row * 3 * n + 2 * n + j] : 0;
    __syncthreads();
    float sum = bias[j];
    #pragma unroll 32
    for (int k = 0; k < n; k++) sum += h[k] * weight[k * 3 * n + j];
    sums[j] = j < 2 * n ? 1 / (1 + expf(-input - sum)) : sum;
    __syncthreads();
    if (j < n) {
      float fresh = tanhf(last + sums[j] * sums[2 * n + j]);
      out[row * n + j] = h[j] = fresh + sums[n + j] * (h[j] - fresh);
    }
  }
}

DECLARATION {
  int steps = given.size(0), batch = h.size(0), n = h.size(1);
  TORCH_CHECK(3 * n <= 1024, "a block has a thread for each gate of each hidden unit");
  auto out = at::empty({steps, batch, n}, h.options());
  kernel<<<batch, 3 * n, 4 * n * sizeof(float)>>>(
      given.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
      h.data_ptr<float>(), out.data_ptr<float>(), steps, n);
  return out;
}
""".replace("DECLARATION", DECLARATION)
extension = load_inline("gru", DECLARATION + ";", SOURCE, functions=["recur"])


class ModelNew(nn.Module):
    def __init__(self, features, hidden, layers):
        super().__init__()
        self.gru = nn.GRU(features, hidden, layers)

    def forward(self, sequence, state):
        for (w_in, w_state, b_in, b_state), first in zip(self.gru.all_weights, state, strict=True):
            given = nn.functional.linear(sequence, w_in, b_in)
            sequence = extension.recur(given, w_state.t().contiguous(), b_state, first)
        return sequence
