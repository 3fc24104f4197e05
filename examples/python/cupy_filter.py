"""Filters an image of CuPy's with taps of any size. Tuning compiles their size and values in."""

import constmem as cm
import cupy
import numpy as np
from cupyx.scipy import ndimage

correlate = cm.Kernel(
    """
    __global__ void correlate(const float* taps, int side, const float* x, float* y, int size) {
      const int column = blockIdx.x * blockDim.x + threadIdx.x;
      const int row = blockIdx.y * blockDim.y + threadIdx.y;
      float sum = 0;
      for (int i = 0; i < side; ++i) {
        for (int j = 0; j < side; ++j) {
          const int r = min(max(row + i - side / 2, 0), size - 1);
          const int c = min(max(column + j - side / 2, 0), size - 1);
          sum += taps[i * side + j] * x[r * size + c];
        }
      }
      y[row * size + column] = sum;
    }""",
    "correlate",
)

image = cupy.random.random((2048, 2048), dtype="f4")
filtered = cupy.empty_like(image)
weights = np.random.default_rng(1).random((7, 7), dtype="f4")

correlate.tune((64, 256), (32, 8), cm.tuned(cm.Table(weights)), 7, image, filtered, 2048)
print(cm.placements()[-1])

expected = ndimage.correlate(image, cupy.asarray(weights), mode="nearest")
assert cupy.allclose(filtered, expected, rtol=1e-4)
