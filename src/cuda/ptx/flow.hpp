#pragma once

// Follows values through the registers of one PTX function, whatever the order of its branches.

#include <string>
#include <string_view>
#include <unordered_set>

#include "cuda/ptx/module.hpp"

namespace constmem::detail::cuda {

using name_set = std::unordered_set<std::string_view>;

/// Adds the outputs of each instruction that `spreads`, until nothing changes.
template <class Spreads>
name_set spread(const ptx_module::function& code, name_set reached, Spreads spreads) {
  for (std::size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const ptx_module::instruction& each : code.body) {
      if (spreads(each, reached)) reached.insert(each.outputs.begin(), each.outputs.end());
    }
  }
  return reached;
}

/// The `symbols`, and the registers that may hold an address made from one.
name_set addresses_from(const ptx_module::function& code, name_set symbols);

bool mentions(const ptx_module::names& names, const name_set& wanted);

/// What a function does with the addresses of one table.
struct table_use {
  /// An instruction that does more than read the table in `space`; empty if there is none.
  std::string other_use;
  /// Whether the threads of a warp may read at different addresses.
  bool diverges = false;

  /// `space` is "const", "param" or "shared", or empty for a generic address.
  static table_use of(const ptx_module::function& code, const name_set& symbols,
                      std::string_view space);
};

}  // namespace constmem::detail::cuda
