#pragma once

#include <constmem/table.hpp>

#include <functional>
#include <optional>
#include <string>

#include "picture.hpp"

using taps = constmem::table<float, 2>;

struct device {
  std::string name;
  /// Applies the filter with replicated borders. With `tunes` it first finds the fastest way, by
  /// running it many times. Many threads may call it at once.
  std::function<picture(const picture& input, const taps& filter, bool tunes)> apply;
};

/// None if the machine has no such device.
std::optional<device> cuda_device();
std::optional<device> opencl_device();
