#pragma once

#include <constmem/constmem.cuh>

template <int Factor>
__global__ void scale(constmem::constant_span<int> values, int* out) {
  *out = Factor * values[0];
}

/// 0 if the kernel read its table, or there is no GPU.
template <int Factor>
int read_constant() {
  int* out = nullptr;
  if (cudaMalloc(&out, sizeof *out) != cudaSuccess) return 0;
  constmem::launch(scale<Factor>, {1, 1}, constmem::table{21}, out);
  int result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  return result - Factor * 21;
}
