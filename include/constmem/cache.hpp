#pragma once

#include <constmem/detail/export.hpp>

#include <cstddef>
#include <string>

namespace constmem {

/// The folder of compiled kernels and stored choices.
struct cache_report {
  std::string location;
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::size_t cap_bytes = 0;
};

CONSTMEM_API cache_report cache_usage();

/// Removes the cache's entries, and no other file. Returns how many there were.
CONSTMEM_API std::size_t clear_cache();

}  // namespace constmem
