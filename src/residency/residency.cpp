#include "residency/residency.hpp"

#include <algorithm>

#include "support/process.hpp"

namespace constmem::detail {

/// An image's copies on this device. They are retired when the image dies.
class residency::copy_list final : public attachment {
 public:
  copy_list(const void* key, residency& owner) : attachment{key}, owner_{owner} {}
  ~copy_list() override { owner_.forget(copies); }

  std::vector<device_copy*> copies;

 private:
  residency& owner_;
};

/// One graph's holds on what its captured launches read.
class residency::graph_share {
 public:
  explicit graph_share(residency& owner) : owner_{owner} { ++owner_.graph_shares_; }
  graph_share(const graph_share&) = delete;
  graph_share& operator=(const graph_share&) = delete;

  ~graph_share() {
    const std::scoped_lock locked{owner_.returned_lock_};
    owner_.returned_.splice(owner_.returned_.end(), held_);
    owner_.any_returned_ = true;
    owner_.graph_died_.notify_all();
  }

  /// The caller holds the residency's lock.
  void hold(const std::vector<readers*>& resources) {
    held_.front().insert(held_.front().end(), resources.begin(), resources.end());
    for (readers* resource : resources) ++resource->holds;
  }

 private:
  residency& owner_;
  std::list<std::vector<readers*>> held_{1};  // One node, so that handing it back cannot fail.
};

residency::residency(device& owner, std::chrono::milliseconds graph_grace)
    : device_{owner}, graph_grace_{graph_grace}, heap_{owner} {
  arena_.add_region(0, constant_bank_bytes);
}

bank residency::add_bank(address base, std::size_t bytes) {
  const std::scoped_lock locked{lock_};
  if (const auto known = std::ranges::find(banks_, base, &bank::base); known != banks_.end()) {
    return *known;
  }
  const bank added{++last_bank_, base, bytes};
  for (const lease& held : leases_) fill_new_bank(added, held);
  return banks_.emplace_back(added);
}

void residency::remove_bank(address base) noexcept {
  const std::scoped_lock locked{lock_};
  const auto known = std::ranges::find(banks_, base, &bank::base);
  if (known == banks_.end()) return;
  for (device_copy& copy : arena_.live()) {
    std::erase_if(copy.fills, [&](const auto& fill) { return fill.where == known->id; });
  }
  banks_.erase(known);
}

bool residency::is_idle(const readers& resource) {
  const std::scoped_lock locked{lock_};
  take_back_from_graphs();
  observer host;
  return resource.free_for(host);
}

usage_report residency::usage() {
  const std::scoped_lock locked{lock_};
  take_back_from_graphs();
  heap_.collect();
  const copy_cache::occupancy arena = arena_.measure(lease_limit());
  return {.capacity = lease_limit(),
          .used = arena.held,
          .cached = arena.cached,
          .largest_free = arena.largest_unheld,
          .device_bytes = heap_.bytes(),
          .uploads = uploads_,
          .uploaded_bytes = uploaded_bytes_,
          .allocations = heap_.allocations(),
          .evictions = arena_.evictions(),
          .waits = waits_,
          .spills = spills_};
}

void residency::write(void* stream, address target, const table_values& values, byte_range part) {
  if (values.device != nullptr) {
    device_.copy(stream, target + part.offset,
                 reinterpret_cast<address>(values.device) + part.offset, part.bytes);
  } else {
    device_.upload(stream, target + part.offset, {values.host.data() + part.offset, part.bytes});
  }
  uploads_.fetch_add(1, std::memory_order_relaxed);
  uploaded_bytes_.fetch_add(part.bytes, std::memory_order_relaxed);
}

std::vector<device_copy*>& residency::copies_of(image& values) {
  return values.attached<copy_list>(this, *this).copies;
}

void residency::forget(std::vector<device_copy*>& copies) noexcept {
  if (is_forked_child()) return;
  const std::scoped_lock locked{lock_};
  bool large = false;
  while (!copies.empty()) {
    device_copy& copy = *copies.back();
    large = large || copy.range->bytes > global_heap::largest_in_slab;
    copy.home->retire(copy);
  }
  if (!(large || heap_.wants_collection()) || !device_.is_current()) return;
  try {
    heap_.collect();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next launch collects, and can report.
  }
}

void residency::wait(void* stream, const fence& until) {
  if (!until.line) return;
  until.line->make_wait(stream, until.number);
  if (stream != device::now) ++waits_;
}

// The driver never frees a little of each thing that a graph owns, so a capture gets only one.
void residency::share_with_graph(const stream_info& stream,
                                 const std::vector<readers*>& resources) {
  recent_capture& recent = recent_captures_[stream.capture % recent_captures_.size()];
  std::unique_lock locked{lock_};
  std::shared_ptr<graph_share> share = recent.id == stream.capture ? recent.share.lock() : nullptr;
  if (share) return share->hold(resources);
  share = std::make_shared<graph_share>(*this);
  share->hold(resources);
  locked.unlock();
  device_.give_to_graph(stream.handle, share);
  locked.lock();
  recent = {stream.capture, share};
}

bool residency::await_dying_graph() {
  const std::size_t before = graph_shares_;
  if (before == 0) return false;
  std::unique_lock locked{returned_lock_};
  return graph_died_.wait_for(locked, graph_grace_,
                              [&] { return !returned_.empty() || graph_shares_ < before; });
}

std::shared_ptr<timeline> residency::timeline_of(const stream_info& stream) {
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

std::size_t residency::lease_limit() const {
  return banks_.empty() ? default_arena_bytes : std::ranges::min(banks_, {}, &bank::bytes).bytes;
}

void residency::fill_new_bank(const bank& added, const lease& held) {
  device_copy& copy = *held.copy;
  // If the arena is too small, the lease's view reports it.
  if (copy.home != &arena_ || copy.range->end() > added.bytes) return;
  const address target = added.base + copy.start();
  const auto filled = std::ranges::find_if(
      banks_, [&](const bank& each) { return copy.fill_in(each.id) != nullptr; });
  if (held.values->device != nullptr && filled != banks_.end()) {
    // The user's source may have changed since.
    wait(device::now, copy.fill_in(filled->id)->done);
    device_.copy(device::now, target, filled->base + copy.start(), held.values->bytes);
  } else {
    write(device::now, target, *held.values, {0, held.values->bytes});
  }
  if (copy.fill_in(added.id) == nullptr) copy.fills.push_back({added.id, {}, nullptr});
}

void residency::take_back_from_graphs() noexcept {
  if (!any_returned_.load(std::memory_order_acquire)) return;
  const std::scoped_lock locked{returned_lock_};
  for (const std::vector<readers*>& share : returned_) {
    for (readers* resource : share) --resource->holds;
  }
  graph_shares_ -= returned_.size();
  returned_.clear();
  any_returned_ = false;
}

}  // namespace constmem::detail
