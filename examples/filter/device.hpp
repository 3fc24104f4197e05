#pragma once

#include <constmem/table.hpp>

#include <functional>
#include <optional>
#include <string>

#include "picture.hpp"

using taps = constmem::table<float, 2>;

struct device {
  std::string name;
  /// Applies the filter, with replicated borders, `times` times over to the same input. Many
  /// threads may call it at once.
  std::function<picture(const picture& input, const taps& filter, int times)> apply;
};

/// None if the machine has no such device.
std::optional<device> cuda_device();
std::optional<device> opencl_device();
