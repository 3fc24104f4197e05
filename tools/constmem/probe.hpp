#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "devices.hpp"

namespace tool {

inline constexpr std::array<std::size_t, 5> probed_bytes{256, 1024, 4096, 16384, 49152};
inline constexpr std::array<int, 6> probed_paths{1, 2, 4, 8, 16, 32};

/// One table size at one degree of divergence.
struct probe_cell {
  std::size_t bytes = 0;
  int paths = 0;
  std::map<constmem::place, double> reads_per_nanosecond;  ///< For the places that hold the table.

  [[nodiscard]] constmem::place winner() const;
};

struct probe_result {
  std::string device;
  std::vector<constmem::place> places;
  std::vector<probe_cell> cells;  ///< By size, then by paths.
};

/// Calls `progress` with the share that is done. Throws if a kernel reads a wrong value.
probe_result probe(const device& target, const std::function<void(double)>& progress);

std::string size_text(std::size_t bytes);
std::string chart_of(const probe_result& result);

}  // namespace tool
