#include <constmem/constmem.cuh>

#include "../example.cuh"
#include "device.hpp"

namespace {

using matrix = cuda::std::mdspan<const float, cuda::std::dextents<int, 2>>;

__device__ void correlate(matrix filter, const float* in, float* out, int width, int height) {
  const int at = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (at >= width * height * 3) return;
  const int left = at / 3 % width - filter.extent(1) / 2;
  const int top = at / 3 / width - filter.extent(0) / 2;
  float sum = 0;
  for (int row = 0; row < filter.extent(0); ++row) {
    const int y = min(max(top + row, 0), height - 1);
    for (int column = 0; column < filter.extent(1); ++column) {
      const int x = min(max(left + column, 0), width - 1);
      sum += filter(row, column) * in[(y * width + x) * 3 + at % 3];
    }
  }
  out[at] = sum;
}

outcome apply(const picture& input, const taps& filter, bool tunes) {
  const std::size_t count = input.values.size();
  const results<float> in{count};
  const results<float> out{count};
  check(cudaMemcpyAsync(in.get(), input.values.data(), count * sizeof(float),
                        cudaMemcpyHostToDevice, cudaStreamPerThread));
  const constmem::launch_config config{static_cast<unsigned>(count / 256 + 1), 256,
                                       cudaStreamPerThread};
  const auto time_with = [&](const auto& passed) {
    const auto run = [&] {
      constmem::launch<correlate>(config, passed, in.get(), out.get(), input.width, input.height);
      check(cudaStreamSynchronize(cudaStreamPerThread));
    };
    return microseconds_of(run, tunes ? 9 : 1);
  };
  const double plain = time_with(filter);
  if (tunes)
    constmem::tune<correlate>(config, tuned(filter), in.get(), out.get(), input.width,
                              input.height);
  const double best = tunes ? time_with(tuned(filter)) : 0;
  return {{input.width, input.height, out.read()}, plain, best};
}

}  // namespace

std::optional<device> cuda_device() {
  cudaDeviceProp properties{};
  if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess) return std::nullopt;
  return device{std::string{properties.name} + " (CUDA)", apply};
}
