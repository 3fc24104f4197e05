#pragma once

// Whether a launch's tables fit one variant of a kernel, and where each then lies.

#include <constmem/detail/variant_plan.hpp>

#include <cstddef>
#include <optional>
#include <span>

namespace constmem::detail {

/// What one compiled variant has room for, in bytes.
struct variant_room {
  std::size_t parameter = 0;
  std::size_t shared = 0;  ///< Dynamic, for the user's bytes and the tables together.
  std::size_t arena = 0;
};

/// What a launch takes of each place, in bytes, alignment included.
struct footprint {
  std::size_t parameter = 0;
  std::size_t shared = 0;  ///< The user's dynamic bytes come first.
  std::size_t arena = 0;
  std::size_t baked = 0;
};

struct shortage {
  place where;
  std::size_t requested;
  std::size_t available;

  [[noreturn]] void raise() const;
};

/// Fills in `wires`, if given, with all but what residency decides.
footprint lay_out(place_list places, std::span<const table_values> tables,
                  std::size_t user_shared_bytes, table_descriptor* wires = nullptr);

std::optional<shortage> find_shortage(const footprint& needed, const variant_room& room,
                                      std::size_t user_shared_bytes);

}  // namespace constmem::detail
