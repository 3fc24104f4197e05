#pragma once

#include <cstddef>
#include <vector>

#include "tables/image.hpp"

namespace constmem::detail {

/// Where the headers of a record's vectors lie in its image. Of very many, only the first are
/// listed.
struct array_headers final : attachment {
  using attachment::attachment;
  static inline const char key = 0;

  /// Null unless the table is a record with vectors.
  static const array_headers* of(const table_values& table) {
    image* values = table.host.get();
    return values == nullptr ? nullptr : values->find_attached<array_headers>(&key);
  }

  std::vector<std::size_t> offsets;
};

}  // namespace constmem::detail
