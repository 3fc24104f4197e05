#pragma once

namespace constmem {

/// Where a kernel reads a table from.
enum class place : unsigned char {
  constant,   ///< The module's `__constant__` arena; OpenCL's `constant`.
  parameter,  ///< The launch's own parameters (constant bank 0). CUDA only.
  shared,     ///< Shared (OpenCL: local) memory, filled by each block.
  global,     ///< Device memory, through the read-only cache. A plain table lies here.
  baked,      ///< The kernel's instructions.
};

/// The arguments of `__launch_bounds__`; 0 leaves one unset.
struct bounds {
  int max_threads = 0;
  int min_blocks = 0;
};

}  // namespace constmem
