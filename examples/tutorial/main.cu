// The steps of docs/tutorial.md, side by side. Prints the microseconds that each takes.

#include <constmem/constmem.cuh>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "../example.cuh"

namespace {

using matrix = cuda::std::mdspan<const float, cuda::std::dextents<int, 2>>;

__constant__ float c_taps[15 * 15];

__global__ void blur_before(int side, const float* in, float* out, int pitch) {
  const int at = static_cast<int>(blockIdx.y * pitch + blockIdx.x * blockDim.x + threadIdx.x);
  float sum = 0;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) sum += c_taps[y * side + x] * in[at + y * pitch + x];
  }
  out[at] = sum;
}

__device__ void blur(matrix taps, const float* in, float* out, int pitch) {
  const int at = static_cast<int>(blockIdx.y * pitch + blockIdx.x * blockDim.x + threadIdx.x);
  float sum = 0;
  for (int y = 0; y < taps.extent(0); ++y) {
    for (int x = 0; x < taps.extent(1); ++x) sum += taps(y, x) * in[at + y * pitch + x];
  }
  out[at] = sum;
}

std::vector<float> random_values(std::size_t count) {
  std::minstd_rand random{static_cast<unsigned>(count)};
  std::vector<float> values(count);
  for (float& each : values) each = std::uniform_real_distribution<float>{}(random);
  return values;
}

bool compare_steps() {
  constexpr int side = 5;
  constexpr int size = 4096;
  constexpr int pitch = size + 32;  // The taps reach past the last column and row.
  constexpr std::size_t pixels = std::size_t{pitch} * pitch;
  const results<float> input{pixels};
  const results<float> output{pixels};
  const float* in = input.get();
  float* out = output.get();
  check(cudaMemcpy(input.get(), random_values(pixels).data(), pixels * sizeof(float),
                   cudaMemcpyDefault));

  std::vector<float> expected;
  const auto step = [&](const char* name, const auto& launch) {
    constexpr int launches = 200;
    check(cudaMemset(out, 0, pixels * sizeof(float)));
    launch();
    const std::vector<float> actual = output.read();
    if (expected.empty()) expected = actual;
    const auto start = std::chrono::steady_clock::now();
    for (int each = 0; each < launches; ++each) launch();
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    std::printf("%s: %.1f us\n", name, took.count() / launches);
    return std::equal(actual.begin(), actual.end(), expected.begin(),
                      [](float left, float right) { return std::abs(left - right) < 1e-4F; });
  };

  const std::vector<float> weights = random_values(std::size_t{side} * side);
  const constmem::table<float, 2> taps{weights, {side, side}};
  const constmem::launch_config config{{size / 256, size}, 256};
  const auto with = [&](const auto& passed) {
    return [=] { constmem::launch<blur>(config, passed, in, out, pitch); };
  };
  check(cudaMemcpyToSymbol(c_taps, weights.data(), weights.size() * sizeof(float)));
  constmem::tune<blur>(config, tuned(taps), in, out, pitch);
  return step("cudaMemcpyToSymbol",
              [&] { blur_before<<<config.grid, config.block>>>(side, in, out, pitch); }) &&
         step("plain", with(taps)) && step("known_extents", with(known_extents(taps))) &&
         step("known", with(known(taps))) && step("tuned", with(tuned(taps)));
}

}  // namespace

int main() { return run(compare_steps); }
