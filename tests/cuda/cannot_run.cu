// Built for one architecture only, and run where it cannot work. Prints the library's error.

#include <constmem/constmem.cuh>

#include <cstdio>

static __device__ void nothing(cuda::std::span<const int> /*values*/) {}

int main() {
  try {
    constmem::launch<nothing>({1, 1}, constmem::table{1});
  } catch (const constmem::error& failure) {
    std::puts(failure.what());
  }
}
