// A program that launches one long kernel with a new seed, resets the device and ends. It prints
// the choice that its runs have come to.

#include <constmem/constmem.cuh>

#include <cstdio>

#include "cuda/gpu_test.hpp"

struct options {
  int mode;
  unsigned seed;
};

__device__ void walk(const options& given, unsigned* out) {
  unsigned state = given.seed;
  for (int step = 0; step < 3'000'000; ++step)
    state = state * 1664525 + state % static_cast<unsigned>(given.mode);
  *out = state;
}

int main(int argc, char** argv) try {
  if (!has_gpu()) return 77;
  const options given{8, static_cast<unsigned>(std::stoul(argc > 1 ? argv[1] : "1"))};
  unsigned expected = given.seed;
  for (int step = 0; step < 3'000'000; ++step) expected = expected * 1664525 + expected % 8;
  {
    const device_array<unsigned> out{1};
    constmem::launch<walk>({1, 1}, constmem::tuned(constmem::record{given}), out.get());
    if (out.read().front() != expected) return 1;
  }
  must(cudaDeviceReset());
  std::puts(constmem::placements().at(0).source.c_str());
  return 0;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
