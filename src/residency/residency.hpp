#pragma once

#include <constmem/detail/table_values.hpp>
#include <constmem/detail/word_lock.hpp>
#include <constmem/usage.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "residency/copy_cache.hpp"
#include "residency/device.hpp"
#include "residency/global_heap.hpp"
#include "tables/image.hpp"

namespace constmem::detail {

inline constexpr std::size_t constant_bank_bytes = std::size_t{64} << 10;
inline constexpr std::size_t default_arena_bytes = std::size_t{48} << 10;

/// What is where on one device, and who reads it: the state that `reservation`, `held_range` and
/// `symbol` work on. It must outlive every image that it has seen. Safe under threads.
class residency {
 public:
  /// The driver reports a graph's end a little after the user has destroyed it, so a launch that
  /// lacks the room that graphs hold waits `graph_grace` for that before it throws.
  explicit residency(device& owner,
                     std::chrono::milliseconds graph_grace = std::chrono::milliseconds{100});

  /// The bank of a module's arena. A new one receives the values of all leases.
  bank add_bank(address base, std::size_t bytes);
  void remove_bank(address base) noexcept;

  /// The graph that `stream` is capturing holds these for as long as it lives.
  void share_with_graph(const stream_info& stream, const std::vector<readers*>& resources);
  /// Whether no graph holds it, and no fenced launch needs it.
  [[nodiscard]] bool is_idle(const readers& resource);

  [[nodiscard]] usage_report usage();
  void count_spill() noexcept { ++spills_; }

  /// Copies part of a table to the device, in stream order or `device::now`.
  void write(void* stream, address target, const table_values& values, byte_range part);

 private:
  friend class held_range;
  friend class reservation;
  friend class symbol;
  friend class symbol_turn;
  class copy_list;
  class graph_share;

  struct lease {
    const table_values* values;
    device_copy* copy;
  };

  struct recent_capture {
    std::uint64_t id = 0;
    std::weak_ptr<graph_share> share;
  };

  std::vector<device_copy*>& copies_of(image& values);
  void forget(std::vector<device_copy*>& copies) noexcept;
  void wait(void* stream, const fence& until);
  bool await_dying_graph();

  // The caller holds `lock_`.
  std::shared_ptr<timeline> timeline_of(const stream_info& stream);
  [[nodiscard]] std::size_t lease_limit() const;
  void fill_new_bank(const bank& added, const lease& held);
  void take_back_from_graphs() noexcept;

  device& device_;
  std::chrono::milliseconds graph_grace_;
  word_lock lock_;
  std::condition_variable_any unpinned_;
  int waiting_threads_ = 0;
  const void* starved_ = nullptr;  // A reservation that gets the arena before any other.

  std::atomic<int> deferring_streams_{0};  // Outlives the timelines below.
  copy_cache arena_;
  global_heap heap_;
  std::vector<bank> banks_;
  bank_id last_bank_ = global_bank;
  std::list<lease> leases_;
  std::unordered_map<std::uint64_t, std::shared_ptr<timeline>> timelines_;
  std::size_t timelines_to_prune_ = 64;
  std::uint64_t reservations_ = 0;
  std::array<recent_capture, 64> recent_captures_;  // By id.

  // Graphs die on a driver thread, which must not wait for `lock_`: its holder may be in the
  // driver.
  std::mutex returned_lock_;
  std::condition_variable graph_died_;
  std::list<std::vector<readers*>> returned_;
  std::atomic<bool> any_returned_{false};
  std::atomic<std::size_t> graph_shares_{0};

  std::atomic<std::uint64_t> uploads_{0};
  std::atomic<std::uint64_t> uploaded_bytes_{0};
  std::atomic<std::uint64_t> waits_{0};
  std::atomic<std::uint64_t> spills_{0};
};

}  // namespace constmem::detail
