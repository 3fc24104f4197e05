#include "residency/planner.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <tuple>

namespace constmem::detail {
namespace {

constexpr std::size_t cheap_to_repeat_bytes = 8192;

std::size_t bytes_in(const std::vector<byte_range>& changes, const claim& wanted) {
  std::size_t bytes = changes.empty() ? wanted.values->bytes : 0;
  for (const byte_range& part : changes) bytes += part.bytes;
  return bytes;
}

}  // namespace

std::size_t device_memory::lease_limit() const {
  return banks.empty() ? default_arena_bytes : std::ranges::min(banks, {}, &bank::bytes).bytes;
}

planner::outcome planner::try_all(copy_cache::search order) {
  plan_.host_waits.clear();
  // Strictest alignment first, then largest, so that packing wastes the least.
  const auto urgency = [](const claim& wanted) {
    const bool open = wanted.copy == nullptr && wanted.values->bytes > 0;
    return std::tuple{open, wanted.values->alignment, wanted.values->bytes};
  };
  while (!plan_.claims.empty()) {
    claim& next = *std::ranges::max_element(plan_.claims, {}, urgency);
    if (!std::get<0>(urgency(next))) break;
    const outcome result = place(next, order);
    if (result == outcome::placed) continue;
    unpin_all(plan_);
    return result;
  }
  return outcome::placed;
}

void planner::throw_no_constant_room() const {
  std::size_t requested = 0;
  std::size_t limit = constant_bank_bytes;
  for (const claim& wanted : plan_.claims) {
    if (!wanted.in_arena()) continue;
    requested += wanted.values->bytes;
    limit = std::min(limit, limit_of(wanted));
  }
  throw capacity_error{"constant memory", requested, memory_.arena.measure(limit).largest_unheld};
}

void planner::unpin_all(launch_plan& plan) noexcept {
  for (claim& wanted : plan.claims) {
    device_copy* copy = std::exchange(wanted.copy, nullptr);
    if (copy == nullptr) continue;
    std::erase_if(copy->fills, [&](const auto& fill) { return fill.issuer == &plan; });
    --copy->pins;
  }
  plan.uploads.clear();
  plan.stream_waits.clear();
  plan.host_waits.clear();
}

planner::outcome planner::place(claim& wanted, copy_cache::search order) {
  device_copy* slow = nullptr;
  bool being_written = false;
  if (image* values = wanted.values->host.get()) {
    std::vector<device_copy*>& copies = *copies_of(wanted);
    for (std::size_t index = copies.size(); index-- > 0;) {
      device_copy& copy = *copies[index];
      if (wanted.in_arena() != (copy.home == &memory_.arena)) continue;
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
planner::outcome planner::make_copy(claim& wanted, copy_cache::search order, device_copy* slow,
                                    bool being_written) {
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
      const bool is_held = !wanted.where || plan_.stream.capturing();
      copy = is_held ? memory_.arena.evict(request, own, copy_cache::search::lowest_without_wait)
                     : memory_.arena.take_unused(request, own);
    }
    if (copy == nullptr && !exists) copy = memory_.arena.evict(request, own, order);
    if (copy == nullptr && !exists) return outcome::no_constant_room;
  } else if (!exists || values.bytes <= small_image_bytes) {
    // A small table in the room of a large one would keep that whole region.
    copy = memory_.heap.copies().take_unused(request, own, global_heap::largest_in_slab);
    missing_bytes_ = request.bytes;
    if (copy == nullptr) return outcome::no_global_room;
  }

  if (copy == nullptr) {
    if (slow == nullptr) return outcome::other_threads;
    copy = slow;
  } else if (image* source = values.host.get()) {
    copy->version = source->version();
    copy->home->adopt(*copy, *copies_of(wanted));
  }
  pin(*copy, wanted);
  return outcome::placed;
}

planner::readiness planner::assess(device_copy& copy, const claim& wanted) {
  readiness result = readiness::ready;
  for (const bank& each : banks_of(wanted)) {
    observer own{plan_.line.get(), each.id};
    const device_copy::fill* fill = copy.fill_in(each.id);
    if (fill != nullptr && fill->issuer != nullptr && fill->issuer != &plan_) {
      return readiness::being_written;
    }
    if (fill != nullptr ? own.must_wait(fill->done) : copy.blocks(own)) {
      result = readiness::after_wait;
    }
  }
  return result;
}

// Brings the copy of an earlier version up to date where it lies, if no other stream reads it.
bool planner::refresh(device_copy& copy, claim& wanted) {
  const image& values = *wanted.values->host.get();
  if (copy.claimed()) return false;
  const bool has_base = !wanted.in_arena() && !copy.fills.empty();
  const std::vector<byte_range> changes =
      has_base ? values.changes_since(copy.version) : std::vector<byte_range>{};
  observer own = writer(wanted, bytes_in(changes, wanted));
  if (copy.blocks(own)) return false;
  copy.fills.clear();
  copy.version = values.version();
  pin(copy, wanted, changes);
  return true;
}

void planner::pin(device_copy& copy, claim& wanted, const std::vector<byte_range>& changes) {
  copy.prepare_note();
  ++copy.pins;
  wanted.copy = &copy;
  wanted.start = copy.start();
  for (const bank& each : banks_of(wanted)) {
    if (const device_copy::fill* fill = copy.fill_in(each.id)) {
      if (observer{plan_.line.get()}.must_wait(fill->done)) {
        (plan_.stream.capturing() ? plan_.host_waits : plan_.stream_waits).push_back(fill->done);
      }
      continue;
    }
    const std::size_t bytes = bytes_in(changes, wanted);
    launch_plan::upload planned{&wanted, each, changes, is_immediate(wanted, bytes)};
    observer own{planned.immediate ? nullptr : plan_.line.get(), each.id};
    copy.collect_blockers(own,
                          planned.immediate || !plan_.line ? plan_.host_waits : plan_.stream_waits);
    // A fence before the kernel lets other streams share the values sooner. It is not worth its
    // driver call for a lease, which has no kernel, or where a stream keeps replacing small tables.
    const bool churns = bytes <= cheap_to_repeat_bytes && copy.includes(plan_.line.get());
    plan_.fences_uploads = plan_.fences_uploads || (wanted.where && !planned.immediate && !churns);
    plan_.uploads.push_back(std::move(planned));
    copy.fills.push_back({each.id, {}, &plan_});
  }
}

std::span<const bank> planner::banks_of(const claim& wanted) const {
  return wanted.where ? std::span{&*wanted.where, 1} : std::span<const bank>{memory_.banks};
}

std::size_t planner::limit_of(const claim& wanted) const {
  return wanted.where ? wanted.where->bytes : memory_.lease_limit();
}

// A large table would need as much pinned memory again, so it is uploaded beside the stream.
bool planner::is_immediate(const claim& wanted, std::size_t bytes) const {
  return wanted.values->device == nullptr &&
         (plan_.stream.capturing() || bytes > small_image_bytes);
}

observer planner::writer(const claim& wanted, std::size_t bytes) const {
  return observer{is_immediate(wanted, bytes) ? nullptr : plan_.line.get(), wanted.bank_wanted()};
}

}  // namespace constmem::detail
