#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "residency/ranges/copy_cache.hpp"

namespace constmem::detail {

/// The tables in global memory. Small ones share slabs, and a large one has a region of its own.
/// It never calls the driver: its owner adds regions, and frees those that have emptied.
class global_heap {
 public:
  static constexpr std::size_t slab_bytes = std::size_t{8} << 20;
  static constexpr std::size_t largest_in_slab = slab_bytes / 4;

  struct region {
    address start;
    std::size_t bytes;
    range_allocator::range* first = nullptr;
  };

  /// The size of the region to add for a table that found no room.
  static std::size_t region_bytes_for(std::size_t bytes) {
    return bytes > largest_in_slab ? bytes : slab_bytes;
  }

  /// Moves the last region of `added` into the heap. If it throws, the region stays in `added`.
  void add(std::list<region>& added);
  /// Frees the copies that nothing reads, and moves the regions that are then empty to `emptied`.
  void collect(std::list<region>& emptied);
  /// Whether enough has been retired since `collect` to pay for another.
  [[nodiscard]] bool wants_collection() const { return copies_.retired_bytes() >= threshold_; }

  /// For a full device: tables that are only cached give way.
  void retire_unclaimed() noexcept;
  /// If so many retired bytes wait only for the device, adds the fences of the oldest to `awaited`.
  bool find_backlog(std::size_t at_least, std::vector<fence>& awaited);

  [[nodiscard]] copy_cache& copies() { return copies_; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::uint64_t allocations() const { return allocations_; }

 private:
  copy_cache copies_;
  std::list<region> regions_;
  std::size_t threshold_ = slab_bytes;
  std::uint64_t allocations_ = 0;
};

}  // namespace constmem::detail
