#pragma once

#include <constmem/detail/table_values.hpp>

#include <cstddef>
#include <span>

namespace constmem::detail {

/// An OpenCL device's limits on the constant tables of one launch. Baked ones count too.
struct constant_budget {
  std::size_t bytes;
  std::size_t count;

  /// Moves to global memory the tables that pass the limits and may go there; the first keep their
  /// place. Throws if the others pass the limits by themselves.
  [[nodiscard]] place_list fit(place_list places, std::span<const table_values> tables,
                               std::span<const place_set> allowed) const;
};

}  // namespace constmem::detail
