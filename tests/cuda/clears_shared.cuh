#pragma once

#include <cuda/std/span>

/// It would erase a table that lay in shared memory.
inline __device__ void clears_shared(cuda::std::span<const int> values, int* out) {
  extern __shared__ char own[];
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  for (unsigned at = threadIdx.x; at < bytes; at += blockDim.x) own[at] = 0;
  __syncthreads();
  out[threadIdx.x] = values[threadIdx.x];
}
