#pragma once

// Whether a launch's tables fit one variant of a kernel, and where each then lies.

#include <constmem/detail/table_values.hpp>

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

struct CONSTMEM_API shortage {
  place where;
  std::size_t requested;
  std::size_t available;

  [[noreturn]] void raise() const;
};

/// Fills in `offsets`, if given, for the tables in the parameters and in shared memory.
CONSTMEM_API footprint lay_out(const place_list& places, std::span<const table_values> tables,
                               std::size_t user_shared_bytes, std::size_t* offsets = nullptr);

CONSTMEM_API std::optional<shortage> find_shortage(const footprint& needed,
                                                   const variant_room& room,
                                                   std::size_t user_shared_bytes);

}  // namespace constmem::detail
