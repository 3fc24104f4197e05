#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "residency/ranges/range_allocator.hpp"
#include "residency/readers.hpp"

namespace constmem::detail {

class copy_cache;
struct table_values;

/// One range of device memory, with the image that it holds and the work that reads it.
struct device_copy : readers {
  /// The values are in one bank, or on their way there.
  struct fill {
    bank_id where;
    fence done;
    const void* issuer;  ///< Set while a thread is still queueing the upload.
  };

  [[nodiscard]] address start() const { return range->start; }
  [[nodiscard]] fill* fill_in(bank_id where);

  copy_cache* home = nullptr;
  range_allocator::range* range = nullptr;
  std::list<device_copy>::iterator self;
  std::vector<device_copy*>* siblings = nullptr;  ///< The image's copies; null once retired.
  std::uint64_t version = 0;
  std::vector<fill> fills;
  bool recently_used = false;
  bool is_parked = false;
};

/// A cache of images in a set of addresses: the arena, or the library's global memory. A copy
/// that no image wants is retired, and its range is freed when its readers have finished.
class copy_cache {
 public:
  /// The order in which `evict` looks for victims.
  enum class search : std::uint8_t { cheapest, lowest_without_wait, lowest_address };

  range_allocator::range* add_region(address start, std::size_t bytes);
  void remove_region(range_allocator::range* whole) noexcept { ranges_.remove_region(whole); }

  /// These return a retired, empty copy, or null. The next writer must wait for its readers.
  device_copy* take_unused(const range_request& request, observer& writer,
                           std::size_t largest_swept = SIZE_MAX);
  /// For a cache of one region.
  device_copy* evict(const range_request& request, observer& writer, search order);

  /// Makes a retired copy one of an image's.
  void adopt(device_copy& copy, std::vector<device_copy*>& siblings);
  void retire(device_copy& copy) noexcept;
  /// Ends one hold of a lease or a graph.
  void drop_hold(device_copy& copy) noexcept;
  /// Frees the retired copies that nothing reads.
  void sweep(std::size_t largest = SIZE_MAX);

  [[nodiscard]] std::list<device_copy>& live() { return live_; }
  [[nodiscard]] std::list<device_copy>& retired() { return retired_; }
  [[nodiscard]] std::size_t retired_bytes() const { return retired_bytes_; }
  [[nodiscard]] std::uint64_t evictions() const { return evictions_; }
  [[nodiscard]] bool has_pins() const;

  struct occupancy {
    std::size_t held = 0;
    std::size_t cached = 0;
    std::size_t largest_unheld = 0;
  };
  /// For a cache of one region, below `limit`.
  [[nodiscard]] occupancy measure(address limit) const;

 private:
  using range = range_allocator::range;
  enum class cost : std::uint8_t { none, cold_table, warm_table, stream_wait, host_wait };

  device_copy* occupy(range* taken, std::list<device_copy>& spare) noexcept;
  range* drop(device_copy& copy) noexcept;
  static range* find_window(range* from, const range_request& request, observer& writer, cost most);
  device_copy* clear_window(range* first, const range_request& request);

  range_allocator ranges_;
  range* first_ = nullptr;
  device_copy* hand_ = nullptr;  // Eviction goes round the addresses, starting after this.
  std::list<device_copy> live_;
  std::list<device_copy> retired_;  // Oldest first.
  std::list<device_copy> parked_;   // Retired but held, so that no search has to pass them.
  std::size_t retired_bytes_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace constmem::detail
