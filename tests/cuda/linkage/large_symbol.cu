#include "cuda/linkage/parts.cuh"

// With an arena as well, this file would not compile.
__constant__ float own_symbol[12 * 1024];

static __device__ void with_trigonometry(cuda::std::span<const int> values, int* out) {
  *out = values[0] + static_cast<int>(cos(static_cast<double>(own_symbol[values[0]]) * 1e30));
}

void launch_beside_a_large_symbol(const constmem::table<int>& values, int* out) {
  constmem::launch<with_trigonometry>({1, 1}, values, out);
}
