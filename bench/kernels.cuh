#pragma once

// Small workloads. Each maps the `count` values of `x` to `y` with the help of one table.

#include "timing.cuh"

namespace bench {

inline constexpr int block_threads = 256;
inline constexpr int image_width = 4096;
/// Filters read past the last value of `x` by less than this.
inline constexpr int input_margin = 32 * image_width;

template <class Function>
__device__ void for_each_value(const float* x, float* y, int count, Function function) {
  const int stride = static_cast<int>(gridDim.x * blockDim.x);
  for (int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count; i += stride)
    y[i] = function(x[i]);
}

template <class Terms>
__device__ void polynomial(Terms terms, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    float sum = 0;
    for (int k = 0; k < static_cast<int>(terms.size()); ++k) sum = fmaf(sum, value, terms[k]);
    return sum;
  });
}

/// A square filter on four rows at a time, with no borders. It may skip the taps that are zero.
template <bool SkipZeros, class Taps>
__device__ void filter(Taps taps, const float* __restrict__ x, float* __restrict__ y, int count) {
  const int stride = static_cast<int>(gridDim.x * blockDim.x);
  for (int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count / 4;
       i += stride) {
    const int at = i / image_width * 4 * image_width + i % image_width;
    float sums[4] = {};
    along(taps, [&](int row) {
      along(taps, [&](int column) {
        const float tap = taps(row, column);
        if (SkipZeros && tap == 0) return;
        for (int k = 0; k < 4; ++k)
          sums[k] = fmaf(x[at + (row + k) * image_width + column], tap, sums[k]);
      });
    });
    for (int k = 0; k < 4; ++k) y[at + k * image_width] = sums[k];
  }
}

/// Four thresholds on features of a value, and the weight that counts if all are passed.
struct rule {
  int features[4];
  float thresholds[4];
  float weight;
};

__device__ inline void rule_set(span<const rule> rules, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    float features[8];
    for (float& each : features) each = value = 1 - 1.9F * value * value;
    float sum = 0;
    for (int k = 0; k < static_cast<int>(rules.size()); ++k) {
      bool passed = true;
      for (int test = 0; test < 4; ++test)
        passed &= features[rules[k].features[test]] > rules[k].thresholds[test];
      sum += passed ? rules[k].weight : 0;
    }
    return sum;
  });
}

inline std::vector<rule> random_rules(std::size_t count) {
  const std::vector<float> numbers = random_floats(9 * count, 5);
  std::vector<rule> rules(count);
  for (auto next = numbers.begin(); rule& each : rules) {
    for (int& feature : each.features) feature = static_cast<int>((*next++ + 1) * 4);
    for (float& threshold : each.thresholds) threshold = *next++ - 0.4F;
    each.weight = *next++;
  }
  return rules;
}

/// Random inputs, and the launch that fills the device with them or the one that barely uses it.
struct problem {
  explicit problem(int values, bool small_grid = false)
      : count{values},
        x{random_floats(static_cast<std::size_t>(count) + input_margin, 1)},
        y{static_cast<std::size_t>(count)} {
    int multiprocessors = 0;
    must(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    config = {small_grid ? 16 : multiprocessors * 8, block_threads};
  }

  [[nodiscard]] const float* in() const { return x.get(); }
  void compare(const bench::compare& in_turn, const std::vector<launcher>& launchers) const {
    compare_kernels(in_turn, launchers, y, static_cast<std::size_t>(count));
  }

  int count;
  device_array<float> x;
  device_array<float> y;
  constmem::launch_config config;
};

}  // namespace bench
