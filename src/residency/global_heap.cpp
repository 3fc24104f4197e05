#include "residency/global_heap.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace constmem::detail {

device_copy* global_heap::take(const range_request& request, observer& writer,
                               std::vector<fence>& awaited) {
  if (device_copy* unused = copies_.take_unused(request, writer)) return unused;
  return_empty_regions();
  if (find_backlog(std::max(backlog_bytes, 2 * request.bytes), awaited)) return nullptr;
  if (device_copy* added = grow(request.bytes)) return added;

  // The device is full, so tables that are only cached give way.
  for (auto next = copies_.live().begin(); next != copies_.live().end();) {
    device_copy& copy = *next++;
    if (!copy.claimed()) copies_.retire(copy);
  }
  collect();
  if (device_copy* unused = copies_.take_unused(request, writer)) return unused;
  if (device_copy* added = grow(request.bytes)) return added;
  if (find_backlog(1, awaited)) return nullptr;
  throw error{fmt::format("out of device memory for a table of {} bytes", request.bytes)};
}

void global_heap::collect() {
  copies_.sweep();
  return_empty_regions();
  threshold_ = 2 * copies_.retired_bytes() + slab_bytes;
}

std::size_t global_heap::bytes() const {
  std::size_t total = 0;
  for (const region& each : regions_) total += each.bytes;
  return total;
}

device_copy* global_heap::grow(std::size_t bytes) {
  const std::size_t region_bytes = bytes > largest_in_slab ? bytes : slab_bytes;
  if (regions_.size() == regions_.capacity()) regions_.reserve(2 * regions_.size() + 1);
  const address start = device_.allocate(region_bytes);
  if (start == 0) return nullptr;
  ++allocations_;
  try {
    regions_.push_back({copies_.add_region(start, region_bytes), region_bytes});
  } catch (...) {
    device_.free(start);
    throw;
  }
  return copies_.take(regions_.back().first, start, bytes);
}

// One empty slab stays, so that a steady stream of small tables never calls the driver.
void global_heap::return_empty_regions() noexcept {
  bool kept_one = false;
  std::erase_if(regions_, [&](const region& each) {
    if (!each.first->free || each.first->bytes != each.bytes) return false;
    if (each.bytes == slab_bytes && !std::exchange(kept_one, true)) return false;
    device_.free(each.first->start);
    copies_.remove_region(each.first);
    return true;
  });
}

// If so many retired bytes wait only for the device, names the fences of the oldest.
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
