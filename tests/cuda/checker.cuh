#pragma once

#include <constmem/constmem.cuh>

#include "cuda/gpu_test.hpp"

namespace checker {

inline constexpr int threads = 64;

/// For one block.
template <class Values>
__device__ void check(const Values& values, int size, promises::expectation expected,
                      promises::tally* counts) {
  if (expected.first < 0) expected = {values[0], values[0] % 200 + 1};
  bool bad = size >= 0 && size != expected.count;
  for (unsigned i = threadIdx.x; !bad && static_cast<int>(i) < expected.count; i += blockDim.x) {
    bad = values[i] != expected.first + static_cast<int>(i);
  }
  const bool any_bad = __syncthreads_or(static_cast<int>(bad)) != 0;
  if (threadIdx.x != 0) return;
  atomicAdd(&counts->launches, 1U);
  if (any_bad) atomicAdd(&counts->wrong, 1U);
}

__device__ inline void wait_for(int cycles) {
  const long long until = clock64() + cycles;
  while (clock64() < until) {
  }
}

__device__ inline void of_span(cuda::std::span<const int> values, promises::expectation expected,
                               promises::tally* counts, int spin) {
  wait_for(spin);
  check(values, static_cast<int>(values.size()), expected, counts);
}

}  // namespace checker
