#include "scale.cuh"

// This file declares no __constant__ variable, and needs no -rdc.
__global__ void scale(constmem::constant_span<float> factors, float* out) {
  auto product = static_cast<float>(threadIdx.x);
  for (const float factor : factors) product *= factor;
  out[threadIdx.x] = product;
}
