// Ten kernels, launched through the library if WITH_CONSTMEM is defined, and plainly if not.

#include <cuda/std/span>

#ifdef WITH_CONSTMEM
#include <constmem/constmem.cuh>
#endif

template <int Scale>
__device__ void polynomial(cuda::std::span<const float> terms, float* x) {
  float sum = 0;
  for (int k = 0; k < static_cast<int>(terms.size()); ++k)
    sum = fmaf(sum, x[threadIdx.x], terms[k]);
  x[threadIdx.x] = Scale * sum;
}

#ifdef WITH_CONSTMEM
using argument = constmem::table<float>;

template <int... Scales>
void launch_each(const argument& terms, float* x) {
  (constmem::launch<polynomial<Scales>>({1, 32}, terms, x), ...);
}
#else
using argument = cuda::std::span<const float>;

template <int Scale>
__global__ void kernel(argument terms, float* x) {
  polynomial<Scale>(terms, x);
}

template <int... Scales>
void launch_each(const argument& terms, float* x) {
  (kernel<Scales><<<1, 32>>>(terms, x), ...);
}
#endif

void launch_ten(const argument& terms, float* x) {
  launch_each<1, 2, 3, 4, 5, 6, 7, 8, 9, 10>(terms, x);
}
