#include <constmem/cache.hpp>

#include "cache/disk_cache.hpp"

namespace constmem {

cache_report cache_usage() {
  const detail::disk_cache& cache = detail::disk_cache::shared();
  cache_report report{.location = cache.directory().string(), .cap_bytes = cache.cap_bytes()};
  for (const detail::disk_cache::entry& each : cache.entries()) {
    ++report.entries;
    report.bytes += each.bytes;
  }
  return report;
}

std::size_t clear_cache() {
  std::size_t removed = 0;
  for (const detail::disk_cache::entry& each : detail::disk_cache::shared().entries()) {
    if (std::filesystem::remove(each.path)) ++removed;
  }
  return removed;
}

}  // namespace constmem
