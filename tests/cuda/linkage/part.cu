// Compiled several times, each with its own PART_NAME.

#include "cuda/linkage/parts.cuh"

namespace {

__device__ void add_ends(cuda::std::span<const int> values, int* out) {
  *out = values.front() + values.back();
}

__global__ void read(constmem::constant_span<int> values, int* out) { add_ends(values, out); }

__global__ void read_plain(cuda::std::span<const int> values, int* out) { add_ends(values, out); }

__global__ void add_step() {
  for (int& total : totals) total += current_settings->steps.back();
}

}  // namespace

PART_EXPORT part PART_NAME() {
  return {read,
          [](constmem::constant_span<int> view, int* out, cudaStream_t stream) {
            read<<<1, 1, 0, stream>>>(view, out);
          },
          [](const constmem::table<int>& values, int* out) {
            constmem::launch<add_ends>({1, 1}, constmem::placed<constmem::place::constant>(values),
                                       out);
          },
          [] { add_step<<<1, 1>>>(); }, read_plain};
}
