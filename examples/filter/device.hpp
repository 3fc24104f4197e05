#pragma once

#include <constmem/table.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "picture.hpp"

using taps = constmem::table<float, 2>;

struct outcome {
  picture result;
  double plain_microseconds = 0;
  double tuned_microseconds = 0;
};

/// The best of a few calls of `run`, which waits for its kernel.
template <class Run>
double microseconds_of(Run run, int calls) {
  std::chrono::duration<double, std::micro> best = std::chrono::hours{24};
  while (calls-- > 0) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

struct device {
  std::string name;
  /// Applies the filter with replicated borders. With `tunes` it also finds the fastest way, by
  /// running it many times.
  std::function<outcome(const picture& input, const taps& filter, bool tunes)> apply;
};

/// None if the machine has no such device.
std::optional<device> cuda_device();
std::optional<device> opencl_device();
