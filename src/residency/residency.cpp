#include "residency/residency.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/process.hpp"

namespace constmem::detail {
namespace {

// How often a launch looks for memory to return while old tables are still being read.
constexpr std::uint64_t collection_period = 64;

using outcome = planner::outcome;
using search = copy_cache::search;

}  // namespace

/// An image's copies on this device. They are retired when the image dies.
class residency::copy_list final : public attachment {
 public:
  copy_list(const void* key, residency& owner) : attachment{key}, owner_{owner} {}
  ~copy_list() override { owner_.forget(copies); }

  std::vector<device_copy*> copies;

 private:
  residency& owner_;
};

/// The residency's lock. Freeing memory can block, so it is put off until the lock is released.
class residency::access {
 public:
  explicit access(residency& owner) : owner_{owner} { lock(); }
  access(const access&) = delete;
  access& operator=(const access&) = delete;
  ~access() {
    if (is_locked_) unlock();
  }

  void lock() noexcept {
    owner_.lock_.lock();
    is_locked_ = true;
    owner_.graphs_.take_back();
  }

  void unlock() noexcept {
    const bool has_garbage =
        owner_.memory_.heap.copies().retired_bytes() > global_heap::largest_in_slab;
    owner_.has_garbage_.store(has_garbage, std::memory_order_relaxed);
    is_locked_ = false;
    owner_.lock_.unlock();
    for (; !unused.empty(); unused.pop_front()) owner_.device_.free(unused.front().start);
  }

  void collect() { owner_.memory_.heap.collect(unused); }

  std::list<global_heap::region> unused;

 private:
  residency& owner_;
  bool is_locked_ = false;
};

residency::residency(device& owner, std::chrono::milliseconds graph_grace)
    : device_{owner}, graphs_{graph_grace} {
  memory_.arena.add_region(0, constant_bank_bytes);
}

// A launch holds no pin while it waits, so two launches cannot block each other.
void residency::pin(launch_plan& plan) {
  // Attaching may destroy a rival's list, which takes the lock.
  std::array<std::vector<device_copy*>*, max_tables_and_symbols> copies;
  for (std::size_t index = 0; const claim& wanted : plan.claims) {
    image* values = wanted.values->host.get();
    copies[index++] =
        values == nullptr ? nullptr : &values->attached<copy_list>(this, *this).copies;
  }

  access state{*this};
  if (!plan.stream.capturing()) take_turn(state, plan);
  if (has_garbage() && ++launches_ % collection_period == 0) state.collect();

  planner choose{memory_, plan, copies};
  const bool wants_arena = std::ranges::any_of(plan.claims, &claim::in_arena);
  for (bool has_evicted = false;;) {
    const bool must_yield = wants_arena && starved_ != nullptr && starved_ != &plan;
    outcome result = must_yield ? outcome::other_threads : choose.try_all(search::cheapest);
    if (result == outcome::no_constant_room && memory_.arena.has_pins()) {
      starved_ = &plan;
      result = outcome::other_threads;
    }
    // Tables that are resident in awkward places can leave no gap for the rest.
    if (result == outcome::no_constant_room) result = choose.try_all(search::lowest_address);

    if (result == outcome::placed) break;
    if (result == outcome::no_global_room) {
      grow_heap(state, plan, choose.missing_bytes(), has_evicted);
    } else if (result == outcome::other_threads) {
      ++waiting_threads_;
      unpinned_.wait(lock_);
      --waiting_threads_;
      graphs_.take_back();
    } else {
      state.unlock();
      const bool may_succeed = graphs_.await_return();
      state.lock();
      if (!may_succeed) choose.throw_no_constant_room();
    }
  }
  if (starved_ == &plan) starved_ = nullptr;

  for (std::size_t index = 0; const claim& wanted : plan.claims) {
    const std::vector<device_copy*>* list = copies[index++];
    if (list == nullptr) continue;
    const device_copy& copy = *wanted.copy;
    wanted.values->host.get()->prefetch_next_time(
        {list, list->data(), &copy, copy.range, copy.fills.data(), copy.uses()});
  }
}

void residency::unpin(launch_plan& plan, std::optional<std::uint64_t> uploaded,
                      std::uint64_t finished) noexcept {
  const access state{*this};
  for (const launch_plan::upload& each : plan.uploads) {
    device_copy& copy = *each.wanted->copy;
    device_copy::fill* fill = copy.fill_in(each.where.id);
    if (!uploaded || fill == nullptr) continue;  // With no fill, the module has been unloaded.
    *fill = {each.where.id, each.immediate ? fence{} : fence{plan.line, *uploaded}, nullptr};
    if (plan.turn) copy.forget(each.where.id);
  }
  for (const claim& wanted : plan.claims) {
    if (plan.turn && wanted.copy != nullptr)
      wanted.copy->note(plan.line, finished, wanted.bank_wanted());
  }
  for (staging::block* each : plan.staged) {
    each->note(plan.line, finished, every_bank);
    --each->pins;
  }
  planner::unpin_all(plan);
  if (starved_ == &plan) starved_ = nullptr;
  if (waiting_threads_ > 0) unpinned_.notify_all();
}

void residency::write(launch_plan* in_order, address target, const table_values& values,
                      byte_range part) {
  void* stream = in_order == nullptr ? device::now : in_order->stream.handle;
  if (values.device != nullptr) {
    device_.copy(stream, target + part.offset,
                 reinterpret_cast<address>(values.device) + part.offset, part.bytes);
  } else {
    const std::byte* source = values.host.data() + part.offset;
    if (in_order != nullptr) {
      source =
          static_cast<std::byte*>(std::memcpy(stage(*in_order, part.bytes), source, part.bytes));
    }
    device_.upload(stream, target + part.offset, {source, part.bytes});
  }
  uploads_.fetch_add(1, std::memory_order_relaxed);
  uploaded_bytes_.fetch_add(part.bytes, std::memory_order_relaxed);
}

void residency::wait(void* stream, const fence& until) {
  if (!until.line) return;
  until.line->make_wait(stream, until.number);
  if (stream != device::now) ++waits_;
}

bank residency::add_bank(address base, std::size_t bytes) {
  const std::scoped_lock one_at_a_time{new_bank_lock_};
  std::vector<lease> to_fill;
  access state{*this};
  std::vector<bank>& banks = memory_.banks;
  if (const auto known = std::ranges::find(banks, base, &bank::base); known != banks.end()) {
    return *known;
  }
  to_fill.assign(leases_.begin(), leases_.end());
  const bank added = banks.emplace_back(bank{++last_bank_, base, bytes});
  for (const lease& each : to_fill) ++each.copy->holds;
  state.unlock();

  std::exception_ptr failure;
  try {
    for (const lease& each : to_fill) fill_bank(added, each);
  } catch (...) {
    failure = std::current_exception();
    remove_bank(base);
  }
  state.lock();
  for (const lease& each : to_fill) each.copy->home->drop_hold(*each.copy);
  if (failure) std::rethrow_exception(failure);
  return added;
}

void residency::remove_bank(address base) noexcept {
  const access state{*this};
  const auto known = std::ranges::find(memory_.banks, base, &bank::base);
  if (known == memory_.banks.end()) return;
  for (device_copy& copy : memory_.arena.live()) {
    std::erase_if(copy.fills, [&](const auto& fill) { return fill.where == known->id; });
  }
  memory_.banks.erase(known);
}

std::optional<residency::lease_handle> residency::hold(const claim& pinned) {
  const access state{*this};
  device_copy& copy = *pinned.copy;
  const auto lacks_values = [&](const bank& each) { return copy.fill_in(each.id) == nullptr; };
  if (!pinned.where && std::ranges::any_of(memory_.banks, lacks_values)) return std::nullopt;
  copy.prepare_note();
  const auto added = leases_.insert(leases_.end(), {*pinned.values, &copy});
  ++copy.holds;
  return added;
}

address residency::view(lease_handle held, const stream_info& stream) {
  access state{*this};
  device_copy* copy = held->copy;
  const address start = copy->start();
  if (const std::size_t limit = memory_.lease_limit();
      copy->home == &memory_.arena && copy->range->end() > limit) {
    throw capacity_error{"the smaller arena of a module that was loaded after this lease",
                         held->values.bytes, limit - std::min(limit, start)};
  }
  if (!stream.capturing()) return start;
  // The graph may be replayed on any stream, so the values must have arrived.
  const std::vector<device_copy::fill> uploads = copy->fills;
  state.unlock();
  for (const device_copy::fill& each : uploads) wait(device::now, each.done);
  share_with_graph(stream, {&copy, 1});
  return start;
}

void residency::release(lease_handle held, const fence& last_reader) noexcept {
  std::list<lease> ended;  // Destroyed after the lock, since its image's end takes the lock.
  const access state{*this};
  if (last_reader.line) held->copy->note(last_reader.line, last_reader.number, every_bank);
  held->copy->home->drop_hold(*held->copy);
  ended.splice(ended.end(), leases_, held);
}

std::shared_ptr<timeline> residency::timeline_of(const stream_info& stream) {
  access state{*this};
  return find_timeline(state, stream);
}

void residency::share_with_graph(const stream_info& stream, std::span<device_copy* const> copies,
                                 graph_property other) {
  access state{*this};
  const graph_property added = graphs_.add(stream.capture, copies, std::move(other));
  if (!added) return;
  state.unlock();
  device_.give_to_graph(stream.handle, added);
  state.lock();
  graphs_.remember(stream.capture, added);
}

void residency::collect_if_due() {
  if (!has_garbage() && !graphs_.has_returns()) return;
  access state{*this};
  if (++launches_ % collection_period == 0) state.collect();
}

usage_report residency::usage() {
  access state{*this};
  state.collect();
  const copy_cache::occupancy arena = memory_.arena.measure(memory_.lease_limit());
  return {.capacity = memory_.lease_limit(),
          .used = arena.held,
          .cached = arena.cached,
          .largest_free = arena.largest_unheld,
          .device_bytes = memory_.heap.bytes(),
          .uploads = uploads_,
          .uploaded_bytes = uploaded_bytes_,
          .allocations = memory_.heap.allocations(),
          .evictions = memory_.arena.evictions(),
          .waits = waits_,
          .spills = spills_};
}

void residency::forget(std::vector<device_copy*>& copies) noexcept {
  if (is_forked_child()) return;
  access state{*this};
  bool large = false;
  while (!copies.empty()) {
    device_copy& copy = *copies.back();
    large = large || copy.range->bytes > global_heap::largest_in_slab;
    copy.home->retire(copy);
  }
  if (!(large || memory_.heap.wants_collection()) || !device_.is_current()) return;
  try {
    state.collect();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next launch collects, and can report.
  }
}

void residency::take_turn(access& state, launch_plan& plan) {
  plan.line = find_timeline(state, plan.stream);
  plan.turn = std::unique_lock{plan.line->turn(), std::try_to_lock};
  if (plan.turn) return;
  state.unlock();
  plan.turn.lock();
  state.lock();
}

// Adds a region, or else waits for the device to finish with old tables.
void residency::grow_heap(access& state, launch_plan& plan, std::size_t bytes, bool& has_evicted) {
  global_heap& heap = memory_.heap;
  state.collect();
  if (!heap.find_backlog(std::max(backlog_bytes, 2 * bytes), plan.host_waits)) {
    std::list<global_heap::region> added{{0, global_heap::region_bytes_for(bytes)}};
    state.unlock();
    added.front().start = device_.allocate(added.front().bytes);
    state.lock();
    if (added.front().start != 0) {
      state.unused.splice(state.unused.end(), added);  // So that it is freed if `add` throws.
      return heap.add(state.unused);
    }
    if (!std::exchange(has_evicted, true)) {
      heap.retire_unclaimed();
      return state.collect();
    }
    if (!heap.find_backlog(1, plan.host_waits)) {
      throw error{fmt::format("out of device memory for a table of {} bytes", bytes)};
    }
  }
  state.unlock();
  for (const fence& each : plan.host_waits) wait(device::now, each);
  state.lock();
}

void residency::fill_bank(const bank& added, const lease& held) {
  device_copy& copy = *held.copy;
  access state{*this};
  // If the arena is too small, the lease's view reports it.
  if (copy.home != &memory_.arena || copy.range->end() > added.bytes) return;
  const address offset = copy.start();
  std::optional<address> twin;
  fence twin_filled;
  for (const bank& each : memory_.banks) {
    const device_copy::fill* fill = copy.fill_in(each.id);
    if (fill == nullptr || fill->issuer != nullptr) continue;
    twin = each.base + offset;
    twin_filled = fill->done;
  }
  state.unlock();

  if (held.values.device != nullptr && twin) {  // The user's source may have changed since.
    wait(device::now, twin_filled);
    device_.copy(device::now, added.base + offset, *twin, held.values.bytes);
  } else {
    write(nullptr, added.base + offset, held.values, {0, held.values.bytes});
  }
  state.lock();
  if (copy.fill_in(added.id) == nullptr) copy.fills.push_back({added.id, {}, nullptr});
}

std::byte* residency::stage(launch_plan& plan, std::size_t bytes) {
  bytes = round_up(bytes, max_alignment);
  access state{*this};
  staging::block* block = nullptr;
  while ((block = staging_.find_room(bytes)) == nullptr) {
    state.unlock();
    std::byte* slab = device_.allocate_pinned(staging::slab_bytes);
    state.lock();
    staging_.add_slab(slab);
  }
  block->prepare_note();
  plan.staged.push_back(block);
  ++block->pins;
  return block->start + std::exchange(block->used, block->used + bytes);
}

const std::shared_ptr<timeline>& residency::find_timeline(access& /*state*/,
                                                          const stream_info& stream) {
  if (const auto known = timelines_.find(stream.id); known != timelines_.end()) {
    return known->second;
  }
  if (timelines_.size() >= timelines_to_prune_) {
    std::erase_if(timelines_, [](const auto& entry) { return entry.second.use_count() == 1; });
    timelines_to_prune_ = std::max(timelines_to_prune_, 2 * timelines_.size());
  }
  const auto added = std::make_shared<timeline>(device_, deferring_streams_);
  return timelines_.emplace(stream.id, added).first->second;
}

}  // namespace constmem::detail
