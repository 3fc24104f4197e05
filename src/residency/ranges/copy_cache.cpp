#include "residency/ranges/copy_cache.hpp"

#include <algorithm>
#include <iterator>

namespace constmem::detail {
namespace {

// About two for each of many busy streams.
constexpr int recycling_depth = 64;

device_copy* tenant(const range_allocator::range* range) {
  return static_cast<device_copy*>(range->user);
}

}  // namespace

device_copy::fill* device_copy::fill_in(bank_id where) {
  const auto found = std::ranges::find(fills, where, &fill::where);
  return found == fills.end() ? nullptr : &*found;
}

copy_cache::range* copy_cache::add_region(address start, std::size_t bytes) {
  return first_ = ranges_.add_region(start, bytes);
}

device_copy* copy_cache::take_unused(const range_request& request, observer& writer,
                                     std::size_t largest_swept) {
  // Recycling comes first, or one stream of fresh tables would fill the cache with its readers.
  // Asking the driver about other streams here would make their threads queue for it.
  observer quiet = writer.without_asking();
  auto candidate = retired_.rbegin();
  for (int left = recycling_depth; left > 0 && candidate != retired_.rend(); --left, ++candidate) {
    const range& place = *candidate->range;
    if (place.bytes == request.bytes && request.align(place.start) == place.start &&
        place.end() <= request.limit && candidate->free_for(quiet)) {
      candidate->fills.clear();
      return &*candidate;
    }
  }
  std::list<device_copy> spare(1);
  range* taken = ranges_.allocate(request);
  if (taken == nullptr && !retired_.empty()) {
    sweep(largest_swept);
    taken = ranges_.allocate(request);
  }
  return taken == nullptr ? nullptr : occupy(taken, spare);
}

device_copy* copy_cache::evict(const range_request& request, observer& writer, search order) {
  for (const cost most :
       {cost::none, cost::cold_table, cost::warm_table, cost::stream_wait, cost::host_wait}) {
    if (order == search::lowest_address && most != cost::host_wait) continue;
    if (order == search::lowest_without_wait && most != cost::warm_table) continue;
    if (most == cost::none && retired_.empty()) continue;
    range* window = nullptr;
    if (order == search::cheapest && hand_ != nullptr) {
      window = find_window(hand_->range->after, request, writer, most);
    }
    if (window == nullptr) window = find_window(first_, request, writer, most);
    if (window != nullptr) return hand_ = clear_window(window, request);
  }
  return nullptr;
}

void copy_cache::adopt(device_copy& copy, std::vector<device_copy*>& siblings) {
  siblings.push_back(&copy);
  copy.siblings = &siblings;
  copy.recently_used = false;
  live_.splice(live_.end(), retired_, copy.self);
  retired_bytes_ -= copy.range->bytes;
}

void copy_cache::retire(device_copy& copy) noexcept {
  if (copy.siblings == nullptr) return;
  std::erase(*copy.siblings, &copy);
  copy.siblings = nullptr;
  copy.is_parked = copy.holds > 0;
  std::list<device_copy>& target = copy.is_parked ? parked_ : retired_;
  target.splice(target.end(), live_, copy.self);
  if (!copy.is_parked) retired_bytes_ += copy.range->bytes;
}

void copy_cache::drop_hold(device_copy& copy) noexcept {
  if (--copy.holds > 0 || !std::exchange(copy.is_parked, false)) return;
  retired_.splice(retired_.end(), parked_, copy.self);
  retired_bytes_ += copy.range->bytes;
}

void copy_cache::sweep(std::size_t largest) {
  observer host;
  for (auto next = retired_.begin(); next != retired_.end();) {
    device_copy& copy = *next++;
    if (copy.range->bytes > largest) continue;
    if (copy.free_for(host)) {
      drop(copy);
    } else if (copy.holds > 0) {  // It never had an image, as with `from_device`.
      copy.is_parked = true;
      retired_bytes_ -= copy.range->bytes;
      parked_.splice(parked_.end(), retired_, copy.self);
    }
  }
}

bool copy_cache::has_pins() const {
  const auto pinned = [](const device_copy& copy) { return copy.pins > 0; };
  return std::ranges::any_of(live_, pinned) || std::ranges::any_of(retired_, pinned);
}

copy_cache::occupancy copy_cache::measure(address limit) const {
  occupancy result;
  std::size_t run = 0;
  for (const range* each = first_; each != nullptr && each->start < limit; each = each->after) {
    const std::size_t bytes = std::min(each->end(), limit) - each->start;
    const device_copy* copy = tenant(each);
    if (copy != nullptr && copy->holds > 0) {
      result.held += bytes;
      run = 0;
      continue;
    }
    if (copy != nullptr && copy->siblings != nullptr) result.cached += bytes;
    run += bytes;
    result.largest_unheld = std::max(result.largest_unheld, run);
  }
  return result;
}

device_copy* copy_cache::occupy(range* taken, std::list<device_copy>& spare) noexcept {
  device_copy& copy = spare.front();
  copy.self = spare.begin();
  copy.home = this;
  copy.range = taken;
  taken->user = &copy;
  retired_.splice(retired_.end(), spare, copy.self);
  retired_bytes_ += taken->bytes;
  return &copy;
}

copy_cache::range* copy_cache::drop(device_copy& copy) noexcept {
  retire(copy);
  retired_bytes_ -= copy.range->bytes;
  range* hole = ranges_.free(copy.range);
  if (hand_ == &copy) hand_ = hole->before == nullptr ? nullptr : tenant(hole->before);
  retired_.erase(copy.self);
  return hole;
}

// The first range of the first run that is long enough and costs no more than `most`.
copy_cache::range* copy_cache::find_window(range* from, const range_request& request,
                                           observer& writer, cost most) {
  const auto affordable = [&](device_copy& copy) {
    if (copy.claimed()) return false;
    if (copy.siblings != nullptr) {
      if (most == cost::none) return false;
      if (most == cost::cold_table && std::exchange(copy.recently_used, false)) return false;
    }
    if (most == cost::host_wait) return true;
    return most == cost::stream_wait ? !copy.stalls(writer) : !copy.blocks(writer);
  };
  range* first = from;
  for (range* last = from; last != nullptr && last->start < request.limit; last = last->after) {
    if (!last->free && !affordable(*tenant(last))) {
      first = last->after;
      continue;
    }
    const address start = request.align(first->start);
    if (start + request.bytes > std::min(last->end(), request.limit)) continue;
    while (first->end() <= start) first = first->after;
    return first;
  }
  return nullptr;
}

device_copy* copy_cache::clear_window(range* first, const range_request& request) {
  const address start = request.align(first->start);
  const address end = start + request.bytes;
  range* last = first;
  while (last->end() < end) last = last->after;

  // What is left of a victim on either side may still be read, so it stays taken, as a retired
  // copy. All that can throw comes before the first change.
  struct piece {
    address start;
    address end;
  };
  const piece pieces[] = {{first->free ? start : first->start, start},
                          {start, end},
                          {end, last->free ? end : last->end()}};
  std::list<device_copy> made;
  std::vector<device_copy*> victims;
  for (range* each = first; each != last->after; each = each->after) {
    if (!each->free) victims.push_back(tenant(each));
  }
  observer host;
  for (const piece& each : pieces) {
    if (each.start == each.end) continue;
    device_copy& heir = made.emplace_back();
    for (const device_copy* victim : victims) {
      if (victim->start() < each.end && each.start < victim->range->end()) {
        heir.inherit(*victim, host);
      }
    }
  }
  ranges_.reserve(2 * std::size(pieces));

  range* hole = first;
  for (device_copy* victim : victims) {
    if (victim->siblings != nullptr) ++evictions_;
    hole = drop(*victim);
  }
  device_copy* result = nullptr;
  for (const piece& each : pieces) {
    if (each.start == each.end) continue;
    device_copy* copy = occupy(ranges_.allocate_at(hole, each.start, each.end - each.start), made);
    if (each.start == start) result = copy;
    hole = copy->range->after;
  }
  return result;
}

}  // namespace constmem::detail
