// How a reservation chooses a range for each table. All of it runs under the residency's lock, and
// only plans: the waits and uploads are queued after the lock is released.

#include <algorithm>
#include <tuple>

#include "residency/reservation.hpp"

namespace constmem::detail {
namespace {

constexpr std::size_t cheap_to_repeat_bytes = 4096;

}  // namespace

reservation::outcome reservation::try_all(copy_cache::search order) {
  host_waits_.clear();
  if (state_.starved_ != nullptr && state_.starved_ != this &&
      std::ranges::any_of(claims_, &claim::in_arena)) {
    return outcome::other_threads;
  }
  // Strictest alignment first, then largest, so that packing wastes the least.
  const auto urgency = [](const claim& wanted) {
    const bool open = wanted.copy == nullptr && wanted.values->bytes > 0;
    return std::tuple{open, wanted.values->alignment, wanted.values->bytes};
  };
  while (!claims_.empty()) {
    claim& next = *std::ranges::max_element(claims_, {}, urgency);
    if (!std::get<0>(urgency(next))) break;
    const outcome result = place(next, order);
    if (result == outcome::placed) continue;
    if (result != outcome::device_backlog) host_waits_.clear();
    unpin_all();
    return result;
  }
  return outcome::placed;
}

reservation::outcome reservation::place(claim& wanted, copy_cache::search order) {
  device_copy* slow = nullptr;
  bool being_written = false;
  if (image* values = wanted.values->host.get()) {
    std::vector<device_copy*>& copies = state_.copies_of(*values);
    for (std::size_t index = copies.size(); index-- > 0;) {
      device_copy& copy = *copies[index];
      if (wanted.in_arena() != (copy.home == &state_.arena_)) continue;
      if (copy.range->end() > limit_of(wanted)) continue;
      if (order == copy_cache::search::lowest_address && wanted.in_arena() && !copy.claimed())
        continue;
      if (copy.version != values->version()) {
        if (refresh(copy, wanted)) return outcome::placed;
        copy.home->retire(copy);
        continue;
      }
      const readiness state = assess(copy, wanted);
      if (state == readiness::ready) {
        copy.recently_used = true;
        pin(copy, wanted);
        return outcome::placed;
      }
      if (state == readiness::after_wait) slow = &copy;
      if (state == readiness::being_written) being_written = true;
    }
  }
  return make_copy(wanted, order, slow, being_written);
}

// While there is room, a second copy of a small table is better than waiting for another stream.
reservation::outcome reservation::make_copy(claim& wanted, copy_cache::search order,
                                            device_copy* slow, bool being_written) {
  const table_values& values = *wanted.values;
  const range_request request{round_up(values.bytes, unit_bytes), values.alignment,
                              limit_of(wanted), wanted.in_arena()};
  const bool exists = slow != nullptr || being_written;
  observer own = writer(wanted, values.bytes);
  device_copy* copy = nullptr;
  if (wanted.in_arena()) {
    // Leases and graphs cannot be moved, so they gather at the bottom and leave the rest in one
    // piece.
    if (order == copy_cache::search::cheapest) {
      const bool is_held = !wanted.where || stream_.capturing();
      copy = is_held ? state_.arena_.evict(request, own, copy_cache::search::lowest_without_wait)
                     : state_.arena_.take_unused(request, own);
    }
    if (copy == nullptr && !exists) copy = state_.arena_.evict(request, own, order);
    if (copy == nullptr && !exists) return outcome::no_room;
  } else if (!exists || values.bytes <= small_image_bytes) {
    copy = state_.heap_.take(request, own, host_waits_);
    if (copy == nullptr) return outcome::device_backlog;
  }

  if (copy == nullptr) {
    if (slow == nullptr) return outcome::other_threads;
    copy = slow;
  } else if (image* source = values.host.get()) {
    copy->version = source->version();
    copy->home->adopt(*copy, state_.copies_of(*source));
  }
  pin(*copy, wanted);
  return outcome::placed;
}

reservation::readiness reservation::assess(device_copy& copy, const claim& wanted) {
  readiness result = readiness::ready;
  for (const bank& each : banks_of(wanted)) {
    observer own{line_.get(), each.id};
    const device_copy::fill* fill = copy.fill_in(each.id);
    if (fill != nullptr && fill->issuer != nullptr && fill->issuer != this) {
      return readiness::being_written;
    }
    if (fill != nullptr ? own.must_wait(fill->done) : copy.blocks(own)) {
      result = readiness::after_wait;
    }
  }
  return result;
}

// Brings the copy of an earlier version up to date where it lies, if no other stream reads it.
bool reservation::refresh(device_copy& copy, claim& wanted) {
  const image& values = *wanted.values->host.get();
  if (copy.claimed()) return false;
  const bool has_base = !wanted.in_arena() && !copy.fills.empty();
  const std::vector<byte_range> changes = has_base
                                              ? values.changes_since(copy.version)
                                              : std::vector<byte_range>{{0, wanted.values->bytes}};
  std::size_t changed_bytes = 0;
  for (const byte_range& change : changes) changed_bytes += change.bytes;
  observer own = writer(wanted, changed_bytes);
  if (copy.blocks(own)) return false;
  copy.fills.clear();
  copy.version = values.version();
  pin(copy, wanted, &changes);
  return true;
}

void reservation::pin(device_copy& copy, claim& wanted, const std::vector<byte_range>* changes) {
  copy.prepare_note();
  ++copy.pins;
  wanted.copy = &copy;
  wanted.start = copy.start();
  for (const bank& each : banks_of(wanted)) {
    if (const device_copy::fill* fill = copy.fill_in(each.id)) {
      if (observer{line_.get()}.must_wait(fill->done)) {
        (stream_.capturing() ? host_waits_ : stream_waits_).push_back(fill->done);
      }
      continue;
    }
    upload planned{&wanted, each, {}, false};
    planned.parts =
        changes != nullptr ? *changes : std::vector<byte_range>{{0, wanted.values->bytes}};
    std::size_t bytes = 0;
    for (const byte_range& part : planned.parts) bytes += part.bytes;
    planned.immediate = is_immediate(wanted, bytes);
    observer own{planned.immediate ? nullptr : line_.get(), each.id};
    copy.collect_blockers(own, planned.immediate || !line_ ? host_waits_ : stream_waits_);
    // A fence before the kernel lets other streams share the values sooner. It is not worth its
    // driver call for a lease, which has no kernel, or where a stream keeps replacing small tables.
    const bool churns = bytes <= cheap_to_repeat_bytes && copy.includes(line_.get());
    needs_uploads_fence_ = needs_uploads_fence_ || (wanted.where && !planned.immediate && !churns);
    uploads_.push_back(std::move(planned));
    copy.fills.push_back({each.id, {}, this});
  }
}

std::span<const bank> reservation::banks_of(const claim& wanted) const {
  return wanted.where ? std::span{&*wanted.where, 1} : std::span<const bank>{state_.banks_};
}

std::size_t reservation::limit_of(const claim& wanted) const {
  return wanted.where ? wanted.where->bytes : state_.lease_limit();
}

// The driver stages only small copies without waiting for the stream, so large ones go beside it.
bool reservation::is_immediate(const claim& wanted, std::size_t bytes) const {
  return wanted.values->device == nullptr && (stream_.capturing() || bytes > small_image_bytes);
}

observer reservation::writer(const claim& wanted, std::size_t bytes) const {
  return observer{is_immediate(wanted, bytes) ? nullptr : line_.get(), wanted.bank_wanted()};
}

}  // namespace constmem::detail
