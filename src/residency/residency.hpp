#pragma once

// How tables get to a device and stay there.
//
// A table's image may have copies in global memory and in the constant arena. Each copy knows who
// reads it: pins for launches that are being issued, holds for leases and graphs, and for each
// stream the number of the fence behind its last reader. A launch goes through three steps. `pin`
// chooses a range for every table, or for none, and plans the waits and uploads. The caller queues
// those and its kernel, with no lock held but its stream's turn. `unpin` then trades the pins for
// a fence. A copy that its image no longer wants is retired, and its range is reused once its
// fences have passed, or at once by the stream that they belong to.
//
// This class owns all of that state and its one lock, which is never held across a call that can
// block. Locks are taken in this order: symbols, a stream's turn, the residency.

#include <constmem/detail/table_values.hpp>
#include <constmem/detail/word_lock.hpp>
#include <constmem/usage.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "residency/device.hpp"
#include "residency/graph_holds.hpp"
#include "residency/planner.hpp"

namespace constmem::detail {

/// What is where on one device, and who reads it. It must outlive every image that it has seen.
/// Safe under threads.
class residency {
 public:
  struct lease {
    table_values values;
    device_copy* copy;
  };
  using lease_handle = std::list<lease>::iterator;

  /// The driver reports a graph's end a little after the user has destroyed it, so a launch that
  /// lacks the room that graphs hold waits `graph_grace` for that before it throws.
  explicit residency(device& owner,
                     std::chrono::milliseconds graph_grace = std::chrono::milliseconds{100});

  /// The bank of a module's arena. A new one receives the values of all leases.
  bank add_bank(address base, std::size_t bytes);
  void remove_bank(address base) noexcept;

  /// Takes the stream's turn and pins the plan's claims. `unpin` must follow, even if it throws.
  void pin(launch_plan& plan);
  /// `uploaded` is the fence behind the plan's uploads, or none if they were not all queued.
  /// `finished` is the fence behind the kernel.
  void unpin(launch_plan& plan, std::optional<std::uint64_t> uploaded,
             std::uint64_t finished) noexcept;

  /// Copies part of a table to the device: in the order of the plan's stream, or with no plan now.
  void write(launch_plan* in_order, address target, const table_values& values, byte_range part);
  /// Makes `stream`, or with `device::now` the host, wait.
  void wait(void* stream, const fence& until);

  /// Adds a hold to a pinned claim. None if a module has arrived that lacks the values.
  std::optional<lease_handle> hold(const claim& pinned);
  /// The lease's offset, for work on `stream`. A capturing graph gets a hold of its own.
  address view(lease_handle held, const stream_info& stream);
  void release(lease_handle held, const fence& last_reader) noexcept;
  std::shared_ptr<timeline> timeline_of(const stream_info& stream);

  /// The graph that `stream` is capturing keeps these for as long as it lives.
  void share_with_graph(const stream_info& stream, std::span<device_copy* const> copies,
                        graph_property other = nullptr);

  /// For a launch that pins nothing, so that old tables are freed all the same.
  void collect_if_due();
  /// Whether enough is retired for launches to search it.
  [[nodiscard]] bool has_garbage() const { return has_garbage_.load(std::memory_order_relaxed); }
  [[nodiscard]] usage_report usage();
  void count_spill() noexcept { ++spills_; }
  [[nodiscard]] device& driver() const { return device_; }

 private:
  class copy_list;
  class access;

  void forget(std::vector<device_copy*>& copies) noexcept;
  void take_turn(access& state, launch_plan& plan);
  void grow_heap(access& state, launch_plan& plan, std::size_t bytes, bool& has_evicted);
  void fill_bank(const bank& added, const lease& held);
  std::byte* stage(launch_plan& plan, std::size_t bytes);
  const std::shared_ptr<timeline>& find_timeline(access& state, const stream_info& stream);

  device& device_;
  std::mutex new_bank_lock_;  // Taken before `lock_`.
  word_lock lock_;
  std::condition_variable_any unpinned_;
  int waiting_threads_ = 0;
  const launch_plan* starved_ = nullptr;  // It gets the arena before any other.

  std::atomic<int> deferring_streams_{0};  // Outlives the timelines below.
  device_memory memory_;
  staging staging_;
  graph_holds graphs_;
  bank_id last_bank_ = global_bank;
  std::list<lease> leases_;
  std::unordered_map<std::uint64_t, std::shared_ptr<timeline>> timelines_;
  std::size_t timelines_to_prune_ = 64;
  std::uint64_t launches_ = 0;
  std::atomic<bool> has_garbage_{false};

  std::atomic<std::uint64_t> uploads_{0};
  std::atomic<std::uint64_t> uploaded_bytes_{0};
  std::atomic<std::uint64_t> waits_{0};
  std::atomic<std::uint64_t> spills_{0};
};

}  // namespace constmem::detail
