#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "residency/copy_cache.hpp"
#include "residency/device.hpp"

namespace constmem::detail {

/// The space of tables in global memory. It grows by slabs, gives a large table a region of its
/// own, and returns regions to the driver as they empty.
class global_heap {
 public:
  static constexpr std::size_t slab_bytes = std::size_t{8} << 20;
  static constexpr std::size_t largest_in_slab = slab_bytes / 4;
  /// A host that is this far ahead of the device, in old versions of tables, is made to wait.
  static constexpr std::size_t backlog_bytes = std::size_t{256} << 20;

  explicit global_heap(device& owner) : device_{owner} {}

  /// A retired, empty copy. Or null, with the fences that the host must wait for before it tries
  /// again. Throws if the device has no room even then.
  device_copy* take(const range_request& request, observer& writer, std::vector<fence>& awaited);

  /// Frees what nothing reads.
  void collect();
  /// Whether enough has been retired since `collect` to pay for another.
  [[nodiscard]] bool wants_collection() const { return copies_.retired_bytes() >= threshold_; }

  [[nodiscard]] copy_cache& copies() { return copies_; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::uint64_t allocations() const { return allocations_; }

 private:
  struct region {
    range_allocator::range* first;
    std::size_t bytes;
  };

  device_copy* grow(std::size_t bytes);
  void return_empty_regions() noexcept;
  bool find_backlog(std::size_t at_least, std::vector<fence>& awaited);

  device& device_;
  copy_cache copies_;
  std::vector<region> regions_;
  std::size_t threshold_ = slab_bytes;
  std::uint64_t allocations_ = 0;
};

}  // namespace constmem::detail
