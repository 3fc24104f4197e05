#include "shared.cuh"

__global__ void double_slopes() {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < slopes.size()) slopes[at] *= 2;
}
