"""A PyTorch operator whose coefficients stay on the host. It works under torch.compile."""

import constmem as cm
import torch

kernel = cm.Kernel(
    """
    #include <cuda/std/span>
    __global__ void polynomial(cuda::std::span<const float> terms, const float* x,
                               float* y, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= n) return;
      float sum = 0;
      for (const float term : terms) sum = sum * x[i] + term;
      y[i] = sum;
    }""",
    "polynomial",
)


def polynomial(x: torch.Tensor, terms: list[float]) -> torch.Tensor:
    y = x.new_empty(x.shape)
    kernel(x.numel() // 256 + 1, 256, cm.tuned(terms), x.contiguous(), y, x.numel())
    return y


# `Library` costs a call much less than `custom_op` does.
library = torch.library.Library("example", "DEF")
library.define("polynomial(Tensor x, float[] terms) -> Tensor")
library.impl("polynomial", polynomial, "CUDA")
torch.library.register_fake("example::polynomial", lambda x, _: x.new_empty(x.shape), lib=library)


def model(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.example.polynomial(x.sin(), [2.0, 0.0, 1.0]) + 1


x = torch.randn(10_000, device="cuda")
assert torch.allclose(torch.compile(model, fullgraph=True)(x), 2 * x.sin() ** 2 + 2)
