#pragma once

#include <constmem/table.hpp>

#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "residency/held_range.hpp"
#include "residency/symbol.hpp"
#include "simulation/simulated_device.hpp"

namespace simulation {

using constmem::detail::held_range;
using constmem::detail::table_values;
using words = constmem::table<std::uint32_t>;

inline constexpr std::size_t arena_bytes = constmem::detail::default_arena_bytes;
inline constexpr std::size_t symbol_bytes = 1024;
/// What the symbols' locks may take of device memory.
inline constexpr std::size_t lock_bytes = 32;

/// `bytes` of values that no other `tag` gives.
std::vector<std::uint32_t> pattern(std::size_t bytes, std::uint32_t tag);

/// A table of one launch, and where it goes.
struct operand {
  table_values values;
  bool in_arena = true;
};

/// The residency of a simulated device with two modules and two symbols, driven as a back end
/// would.
class rig {
 public:
  explicit rig(unsigned seed = 1, std::size_t memory_bytes = std::size_t{1} << 32);
  ~rig();

  /// The kernel checks that it reads what the operands hold now. `bound` go to the symbols, from
  /// `first_symbol` on.
  void launch(const stream_info& stream, const std::vector<operand>& operands,
              std::size_t module = 0, const std::vector<table_values>& bound = {},
              std::size_t first_symbol = 0);

  void launch(const stream_info& stream, const words& table) {
    launch(stream, {{table.snapshot()}});
  }
  void launch_global(const stream_info& stream, const words& table) {
    launch(stream, {{table.snapshot(), false}});
  }
  void read_lease(held_range& lease, const stream_info& stream, const bank& module);

  simulated_device device;
  constmem::detail::residency state{device, {}};
  std::array<bank, 2> modules;

 private:
  std::array<address, 2> symbol_addresses_{};
  std::array<std::unique_ptr<constmem::detail::symbol>, 2> symbols_;
};

}  // namespace simulation
