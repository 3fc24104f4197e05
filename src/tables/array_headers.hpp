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

  std::vector<std::size_t> offsets;
};

}  // namespace constmem::detail
