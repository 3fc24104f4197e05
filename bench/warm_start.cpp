// warm_start FILE: the microseconds from the source in FILE to the end of its first launch.

#include <constmem/cuda/jit.hpp>

#include <fstream>
#include <iostream>

#include "cuda/gpu_test.hpp"
#include "harness.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::ifstream file{argv[1]};
  const std::string source{std::istreambuf_iterator{file}, {}};
  const device_array<float> value{std::vector{2.0F}};
  const double microseconds = bench::host_microseconds([&] {
    const constmem::table terms{1.0F, 2.0F, 3.0F};
    constmem::launch(constmem::jit::program{source}.kernel("polynomial"), {1, 1},
                     constmem::placed<constmem::place::baked>(terms), 3, value.get());
    must(cudaDeviceSynchronize());
  });
  std::cout << microseconds << '\n';
  return value.read().front() == 11 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
