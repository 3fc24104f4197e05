// The life of a reservation: retrying until there is room, queueing the uploads, and fencing.
// reservation_placement.cpp chooses the ranges.

#include "residency/reservation.hpp"

#include <constmem/error.hpp>

#include <algorithm>

#include "support/trace.hpp"

namespace constmem::detail {
namespace {

// How often a launch looks for memory to return while old tables are still being read.
constexpr std::uint64_t collection_period = 64;

}  // namespace

reservation::reservation(residency& state, const stream_info& stream)
    : state_{state}, stream_{stream} {}

// Delegating makes the destructor run if the body throws.
reservation::reservation(residency& state, const stream_info& stream, std::span<claim> claims)
    : reservation{state, stream} {
  claims_ = claims;
  for (claim& wanted : claims_) wanted.copy = nullptr;
  for (const claim& wanted : claims_) {
    // Making the list may destroy a rival's, which takes the lock.
    if (image* values = wanted.values->host.get()) state_.copies_of(*values);
  }

  std::unique_lock locked{state_.lock_};
  if (!stream_.capturing()) {
    line_ = state_.timeline_of(stream_);
    turn_ = std::unique_lock{line_->turn(), std::try_to_lock};
    if (!turn_) {
      locked.unlock();
      turn_.lock();
      locked.lock();
    }
  }
  if (++state_.reservations_ % collection_period == 0 &&
      state_.heap_.copies().retired_bytes() > global_heap::largest_in_slab) {
    state_.heap_.collect();
  }
  place_all(locked);
  locked.unlock();
  issue();
}

reservation::~reservation() {
  const std::uint64_t number = turn_ ? add_fence() : 0;
  const std::scoped_lock locked{state_.lock_};
  if (issued_) {
    for (const upload& each : uploads_) {
      device_copy& copy = *each.wanted->copy;
      device_copy::fill* fill = copy.fill_in(each.where.id);
      if (fill == nullptr) continue;  // The module has been unloaded.
      *fill = {
          each.where.id,
          each.immediate ? fence{} : fence{line_, uploads_fence_ == 0 ? number : uploads_fence_},
          nullptr};
      if (turn_) copy.forget(each.where.id);
    }
  }
  if (turn_) {
    for (const claim& wanted : claims_) {
      if (wanted.copy != nullptr) wanted.copy->note(line_, number, wanted.bank_wanted());
    }
  }
  unpin_all();
  if (state_.starved_ == this) state_.starved_ = nullptr;
  if (state_.waiting_threads_ > 0) state_.unpinned_.notify_all();
}

// All or nothing: a reservation holds no pin while it waits, so two cannot block each other.
void reservation::place_all(std::unique_lock<word_lock>& locked) {
  for (;;) {
    state_.take_back_from_graphs();
    outcome result = try_all(copy_cache::search::cheapest);
    if (result == outcome::no_room && state_.arena_.has_pins()) {
      state_.starved_ = this;
      result = outcome::other_threads;
    }
    // Tables that are resident in awkward places can leave no gap for the rest.
    if (result == outcome::no_room) result = try_all(copy_cache::search::lowest_address);

    if (result == outcome::placed) break;
    if (result == outcome::other_threads) {
      ++state_.waiting_threads_;
      state_.unpinned_.wait(locked);
      --state_.waiting_threads_;
      continue;
    }
    locked.unlock();
    for (const fence& each : host_waits_) state_.wait(device::now, each);
    const bool may_succeed = result == outcome::device_backlog || state_.await_dying_graph();
    locked.lock();
    if (!may_succeed) throw_no_room();
  }
  if (state_.starved_ == this) state_.starved_ = nullptr;
}

void reservation::issue() {
  for (const fence& each : host_waits_) state_.wait(device::now, each);
  for (const fence& each : stream_waits_) state_.wait(stream_.handle, each);
  if (!uploads_.empty()) {
    const trace_range traced{"constmem upload"};
    for (const upload& each : uploads_) {
      for (const byte_range& part : each.parts) {
        state_.write(each.immediate ? device::now : stream_.handle,
                     each.where.base + each.wanted->start, *each.wanted->values, part);
      }
    }
    if (turn_ && needs_uploads_fence_) uploads_fence_ = line_->record(stream_.handle);
  }
  issued_ = true;

  if (!stream_.capturing()) return;
  std::vector<readers*> held;
  for (const claim& wanted : claims_) {
    if (wanted.copy != nullptr) held.push_back(wanted.copy);
  }
  if (!held.empty()) state_.share_with_graph(stream_, held);
}

// An event adds a sixth to a launch. Nothing waits for a little global memory, as it may for the
// arena or for an upload, so there a later fence can stand in.
std::uint64_t reservation::add_fence() noexcept {
  std::size_t bytes = 0;
  bool is_awaited = !uploads_.empty();
  for (const claim& wanted : claims_) {
    if (wanted.copy == nullptr) continue;
    bytes += wanted.values->bytes;
    is_awaited = is_awaited || wanted.in_arena();
  }
  if (is_awaited || bytes > small_image_bytes) return line_->record(stream_.handle);
  return bytes == 0 ? 0 : line_->record_or_defer(stream_.handle);
}

void reservation::unpin_all() noexcept {
  for (claim& wanted : claims_) {
    device_copy* copy = std::exchange(wanted.copy, nullptr);
    if (copy == nullptr) continue;
    std::erase_if(copy->fills, [&](const auto& fill) { return fill.issuer == this; });
    --copy->pins;
  }
  uploads_.clear();
  stream_waits_.clear();
}

void reservation::throw_no_room() const {
  std::size_t requested = 0;
  std::size_t limit = constant_bank_bytes;
  for (const claim& wanted : claims_) {
    if (!wanted.in_arena()) continue;
    requested += wanted.values->bytes;
    limit = std::min(limit, limit_of(wanted));
  }
  throw capacity_error{"constant memory", requested, state_.arena_.measure(limit).largest_unheld};
}

}  // namespace constmem::detail
