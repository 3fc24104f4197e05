// Kernels that read their `__constant__` variables by name, unedited.

#include "../examples/transport/model.hpp"
#include "timing.cuh"

CONSTMEM_CONSTANT transport::config c_config;
CONSTMEM_CONSTANT transport::material c_materials[transport::most_materials];

#include "../examples/transport/kernel.cuh"

namespace bench {
namespace {

using constmem::bind;
using constmem::tuned;

CONSTMEM_CONSTANT float c_values[4096];

__global__ void look_up(const float* x, float* y, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = __float_as_uint(x[i]);
  float sum = 0;
  for (int step = 0; step < 64; ++step) {
    state = state * 1664525 + 1013904223;
    sum += c_values[__umulhi(state, count)];
  }
  y[i] = sum;
}

__global__ void convolve(const float* x, float* y, int width, int side) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  float sum = 0;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column)
      sum += c_values[row * side + column] * x[i + row * width + column];
  }
  y[i] = sum;
}

constexpr unsigned items = 1 << 22;

template <class... Parameters, class... Arguments>
void compare_forms(const compare& in_turn, void (*kernel)(const float*, float*, Parameters...),
                   std::size_t count, Arguments... arguments) {
  const std::vector<float> values = random_floats(count, 1);
  const table<float> given{values};
  const device_array<float> x{random_floats(2 * std::size_t{items}, 2)};
  const device_array<float> y{items};
  const constmem::launch_config config{items / 256, 256};
  const auto bound = [&](const auto& form) {
    return
        [&, form] { launch(kernel, config, bind(c_values, form), x.get(), y.get(), arguments...); };
  };
  // The first fills the symbol for the second.
  compare_kernels(
      in_turn,
      {{"plain", bound(given)},
       {"hand_constant", [&] { kernel<<<items / 256, 256>>>(x.get(), y.get(), arguments...); }},
       {"known", bound(placed<place::baked>(given))},
       settling("tuned", bound(tuned(given)))},
      y, items);
}

void transport_example(const compare& in_turn) {
  using namespace transport;
  const tissue sample;
  const device_array<unsigned char> labels{sample.labels};
  const device_array<float> profile{bins};
  config settings;
  const auto seeded = [&](auto run) {
    return [&, run] {
      ++settings.seed;
      must(cudaMemsetAsync(profile.get(), 0, bins * sizeof(float)));
      run();
    };
  };
  const auto before = seeded([&] {
    must(cudaMemcpyToSymbolAsync(c_config, &settings, sizeof settings));
    must(cudaMemcpyToSymbolAsync(c_materials, sample.materials.data(), sizeof c_materials));
    simulate<<<blocks, threads>>>(labels.get(), profile.get());
  });
  const auto after = seeded([&] {
    constmem::launch(simulate, {blocks, threads}, bind(c_config, tuned(settings)),
                     bind(c_materials, tuned(table{sample.materials})), labels.get(),
                     profile.get());
  });
  std::vector<float> first;
  compare_kernels(in_turn, {{"hand_constant", before}, settling("tuned", after)}, profile, bins,
                  [&](const std::string& name, const std::vector<float>& values) {
                    if (first.empty()) first = values;
                    expect_close(name, values, first, 0.01F);
                  });
}

const bool added =
    add_case("by name/transport", transport_example) &&
    add_case("by name/random reads, 256 entries",
             [](const compare& in_turn) { compare_forms(in_turn, look_up, 256, 256U); }) &&
    add_case("by name/random reads, 4096 entries",
             [](const compare& in_turn) { compare_forms(in_turn, look_up, 4096, 4096U); }) &&
    add_case("by name/filter, 7x7",
             [](const compare& in_turn) { compare_forms(in_turn, convolve, 49, 2048, 7); });

}  // namespace
}  // namespace bench
