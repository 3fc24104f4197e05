#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "residency/device.hpp"
#include "residency/ranges/copy_cache.hpp"

namespace constmem::detail {

/// What captured graphs hold. A graph ends on a thread of the driver's, which must not wait for the
/// residency's lock, so it only leaves its holds here for the next launch to take back.
class graph_holds {
 public:
  explicit graph_holds(std::chrono::milliseconds grace) : grace_{grace} {}

  // The caller of these three holds the residency's lock.

  /// Adds to what a capture holds. If it held nothing yet, returns the property that the caller
  /// must give to its graph and then pass to `remember`. The driver leaks a few bytes for each
  /// property, so a capture gets only one.
  graph_property add(std::uint64_t capture, std::span<device_copy* const> copies,
                     graph_property other);
  void remember(std::uint64_t capture, const graph_property& given) noexcept;
  void take_back() noexcept;

  [[nodiscard]] bool has_returns() const { return has_returns_.load(std::memory_order_acquire); }
  /// Waits a little for any graph to end, and says whether one did.
  bool await_return();

 private:
  struct share;
  struct recent_capture {
    std::uint64_t id = 0;
    std::weak_ptr<void> share;
  };

  std::chrono::milliseconds grace_;
  std::array<recent_capture, 64> recent_;  // By id.
  std::atomic<std::size_t> shares_{0};

  std::mutex returned_lock_;
  std::condition_variable returned_one_;
  std::list<std::vector<device_copy*>> returned_;
  std::atomic<bool> has_returns_{false};
};

}  // namespace constmem::detail
