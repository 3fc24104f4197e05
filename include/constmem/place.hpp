#pragma once

namespace constmem {

/// Where a kernel reads a table from.
enum class place : unsigned char {
  constant,   ///< The module's `__constant__` arena; OpenCL's `constant`.
  parameter,  ///< The launch's own parameters (constant bank 0). CUDA only.
  shared,     ///< Shared (OpenCL: local) memory, filled by each block.
  global,     ///< Device memory, through the read-only cache.
  baked,      ///< The kernel's instructions.
};

/// The arguments of `__launch_bounds__`; 0 leaves one unset.
struct bounds {
  int max_threads = 0;
  int min_blocks = 0;
};

namespace detail {

inline constexpr unsigned place_count = 5;

/// One bit for each place. The empty set means automatic.
using place_set = unsigned;

template <place... Places>
inline constexpr place_set set_of = (0U | ... | (1U << static_cast<unsigned>(Places)));

}  // namespace detail
}  // namespace constmem
