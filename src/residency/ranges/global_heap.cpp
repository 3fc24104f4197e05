#include "residency/ranges/global_heap.hpp"

#include <algorithm>

namespace constmem::detail {

void global_heap::add(std::list<region>& added) {
  added.back().first = copies_.add_region(added.back().start, added.back().bytes);
  regions_.splice(regions_.end(), added, std::prev(added.end()));
  ++allocations_;
}

// The first slab stays, so that a steady stream of small tables never calls the driver.
void global_heap::collect(std::list<region>& emptied) {
  copies_.sweep();
  threshold_ = 2 * copies_.retired_bytes() + slab_bytes;
  const auto kept = std::ranges::find(regions_, slab_bytes, &region::bytes);
  for (auto next = regions_.begin(); next != regions_.end();) {
    const auto each = next++;
    if (each == kept || !each->first->free || each->first->bytes != each->bytes) continue;
    copies_.remove_region(each->first);
    emptied.splice(emptied.end(), regions_, each);
  }
}

void global_heap::retire_unclaimed() noexcept {
  for (auto next = copies_.live().begin(); next != copies_.live().end();) {
    device_copy& copy = *next++;
    if (!copy.claimed()) copies_.retire(copy);
  }
}

std::size_t global_heap::bytes() const {
  std::size_t total = 0;
  for (const region& each : regions_) total += each.bytes;
  return total;
}

bool global_heap::find_backlog(std::size_t at_least, std::vector<fence>& awaited) {
  if (copies_.retired_bytes() < at_least) return false;
  observer host;
  std::size_t waiting = 0;
  const device_copy* oldest = nullptr;
  for (const device_copy& copy : copies_.retired()) {
    if (copy.claimed() || !copy.blocks(host)) continue;
    waiting += copy.range->bytes;
    // A fence that was only promised would mean waiting for the whole device.
    if (oldest == nullptr || oldest->stalls(host)) oldest = &copy;
  }
  if (oldest == nullptr || waiting < at_least) return false;
  oldest->collect_blockers(host, awaited);
  return true;
}

}  // namespace constmem::detail
