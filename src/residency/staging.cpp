#include "residency/staging.hpp"

#include <algorithm>

namespace constmem::detail {

staging::block* staging::find_room(std::size_t bytes) {
  if (blocks_.empty()) return nullptr;
  if (blocks_.back().used + bytes <= block_bytes) return &blocks_.back();
  observer host;
  const auto finished =
      std::ranges::find_if(blocks_, [&](const block& each) { return each.free_for(host); });
  if (finished == blocks_.end()) return nullptr;
  finished->used = 0;
  finished->forget(every_bank);
  blocks_.splice(blocks_.end(), blocks_, finished);
  return &blocks_.back();
}

void staging::add_slab(std::byte* start) {
  std::list<block> added(slab_bytes / block_bytes);
  for (block& each : added) {
    each.start = start;
    start += block_bytes;
  }
  blocks_.splice(blocks_.begin(), added);
}

}  // namespace constmem::detail
