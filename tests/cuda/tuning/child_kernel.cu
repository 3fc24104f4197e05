// A tuned kernel that passes its table to a child kernel. It must stay plain, and right.

#include <constmem/constmem.cuh>

#include <cstdio>

#include "cuda/gpu_test.hpp"

__global__ void child(const int* values, int* out) { out[threadIdx.x] = values[threadIdx.x]; }

__device__ void parent([[maybe_unused]] const int* values, [[maybe_unused]] int* out) {
#ifdef __NVCC__  // The linter's compiler has no child launches.
  child<<<1, 32>>>(values, out);
#endif
}

int main() try {
  if (!has_gpu()) return 77;
  const std::vector<int> values = promises::run_of(1, 32);
  const device_array<int> out{values.size()};
  constmem::tune<parent>({1, 1}, constmem::tuned(constmem::table{values}), out.get());
  int refused = 0;
  const constmem::placement choice = constmem::placements().at(0);
  for (const constmem::placement::candidate& each : choice.candidates) {
    std::printf("%s: %s\n", each.source.c_str(), each.outcome.c_str());
    if (each.outcome.find("child launch") != std::string::npos) ++refused;
  }
  return refused > 0 && choice.source == "_1, _2" && out.read() == values ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
