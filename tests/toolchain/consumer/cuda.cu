#include <constmem/constmem.cuh>

#ifdef __NVCC__
static_assert(__cplusplus == 201703L, "the library must not raise the standard");
#endif

static __device__ void add(cuda::std::span<const int> baked, cuda::std::span<const int> constant,
                           int* out) {
  *out = baked[0] + constant[0];
}

// With no GPU it is enough that the program starts.
int main() try {
  int* out = nullptr;
  if (cudaMalloc(&out, sizeof *out) != cudaSuccess) return 0;
  const constmem::table values{21};
  constmem::launch<add>({1, 1}, constmem::known(values),
                        constmem::placed<constmem::place::constant>(values), out);
  int sum = 0;
  cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost);
  return sum == 42 ? 0 : 1;
} catch (const constmem::error&) {
  return 1;
}
