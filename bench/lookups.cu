// Kernels whose threads read a table at different places, on a large and on a small grid.

#include <random>

#define SYMBOL_BYTES 65536
#include "by_hand.cuh"
#include "kernels.cuh"

namespace bench {
namespace {

using floats = span<const float>;

__device__ void lookups(floats entries, const float* x, float* y, int count) {
  const auto mask = static_cast<unsigned>(entries.size()) - 1;
  for_each_value(x, y, count, [&](float value) {
    unsigned state = __float_as_uint(value);
    float sum = 0;
    for (int k = 0; k < 32; ++k) {
      state = state * 1664525U + 1013904223U;
      sum += entries[(state >> 12) & mask];
    }
    return sum;
  });
}

__device__ void binary_search(floats edges, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    int low = 0;
    for (int step = static_cast<int>(edges.size()) / 2; step > 0; step /= 2)
      low += edges[low + step] <= value ? step : 0;
    return static_cast<float>(low);
  });
}

__device__ void interpolation(floats knots, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    const float position = (value + 1) * 0.5F * static_cast<float>(knots.size() - 1);
    const int left = static_cast<int>(position);
    return fmaf(position - static_cast<float>(left), knots[left + 1] - knots[left], knots[left]);
  });
}

__device__ void checksum(span<const unsigned> steps, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    unsigned state = __float_as_uint(value);
    for (int byte = 0; byte < 16; ++byte) state = steps[state & 0xffU] ^ (state >> 8);
    return static_cast<float>(state >> 8);
  });
}

template <auto Work, class T>
void add(const std::string& name, const std::vector<T>& values, int count_log2) {
  for (const bool small : {false, true}) {
    add_case(
        "lookups/" + name + (small ? "/small" : "/large"),
        [=](const compare& in_turn) {
          const problem on{small ? 4 * image_width : 1 << count_log2, small};
          const by_hand::places<Work, T> hand{values, on.config.grid, on.config.block};
          const table given{values};
          on.compare(in_turn, {hand.constant(on.in(), on.y.get(), on.count),
                               hand.shared(on.in(), on.y.get(), on.count),
                               hand.global(on.in(), on.y.get(), on.count),
                               plain<Work>(on.config, given, on.in(), on.y.get(), on.count),
                               knowing<Work>(on.config, given, on.in(), on.y.get(), on.count),
                               tuning<Work>(on.config, given, on.in(), on.y.get(), on.count)});
        },
        small ? 31 : 7);  // Small grids run at the pace of the host, which is noisy.
  }
}

[[maybe_unused]] const bool added = [] {
  std::vector<float> edges = random_floats(1024, 2);
  std::ranges::sort(edges);
  std::vector<unsigned> steps(256);
  std::ranges::generate(steps, std::mt19937{2});  // NOLINT(bugprone-random-generator-seed)
  add<lookups>("256 entries", random_floats(256, 2), 22);
  add<lookups>("16384 entries", random_floats(16'384, 2), 22);
  add<binary_search>("binary search 1024", edges, 23);
  add<interpolation>("interpolation 2048", random_floats(2048, 2), 23);
  add<checksum>("checksum", steps, 22);
  return true;
}();

}  // namespace
}  // namespace bench
