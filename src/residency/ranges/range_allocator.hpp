#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>

namespace constmem::detail {

using address = std::uint64_t;

/// What a range must satisfy. Sizes are multiples of 16 and alignments powers of two.
struct range_request {
  std::size_t bytes = 0;
  std::size_t alignment = 16;
  address limit = std::numeric_limits<address>::max();  ///< The range ends here or before.
  bool at_top = false;  ///< Take the end of a free range, not its start.

  /// The first address from `start` on that has the alignment.
  [[nodiscard]] address align(address start) const {
    return (start + alignment - 1) & ~address{alignment - 1};
  }
};

/// Hands out ranges of addresses, and merges free neighbours. Free ranges are binned by size, so
/// the usual call takes constant time. Not safe under threads.
class range_allocator {
 public:
  struct range {
    address start = 0;
    std::size_t bytes = 0;
    bool free = true;
    void* user = nullptr;
    range* before = nullptr;  ///< The neighbours by address, null at the ends of the region.
    range* after = nullptr;
    range** bin_link = nullptr;  ///< What points at it in its bin.
    range* bin_after = nullptr;

    [[nodiscard]] address end() const { return start + bytes; }
  };

  range_allocator();
  range_allocator(const range_allocator&) = delete;
  range_allocator& operator=(const range_allocator&) = delete;

  /// Adds addresses to hand out. The result stays the region's first range until it is removed.
  range* add_region(address start, std::size_t bytes);
  /// Takes back a region that is one free range.
  void remove_region(range* whole) noexcept;

  /// Null only if no free range satisfies the request.
  range* allocate(const range_request& request);
  /// Takes exactly these addresses out of `hole`.
  range* allocate_at(range* hole, address start, std::size_t bytes);
  /// Returns the free range that `taken` is now part of.
  range* free(range* taken) noexcept;

  /// After this, the next `count` splits cannot throw. An allocation splits at most twice.
  void reserve(std::size_t count);

 private:
  range* make_range();
  void recycle(range* unused) noexcept;
  range* split(range* whole, address at);
  void absorb_next(range* first) noexcept;
  void bin(range* hole) noexcept;
  void unbin(range* hole) noexcept;

  std::array<range*, 64> bins_{};  // Bin n holds sizes from 2^n to just under 2^(n+1).
  range end_of_bin_;
  std::uint64_t filled_bins_ = 0;
  std::deque<range> storage_;
  range* spares_ = nullptr;
  std::size_t spare_count_ = 0;
};

}  // namespace constmem::detail
