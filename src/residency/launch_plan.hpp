#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "residency/ranges/copy_cache.hpp"
#include "residency/staging.hpp"
#include "tables/image.hpp"

namespace constmem::detail {

/// One table that a launch needs on the device.
struct claim {
  const table_values* values = nullptr;
  /// Global memory, or one module's arena. None means every arena, as a lease needs.
  std::optional<bank> where = bank{};

  device_copy* copy = nullptr;  ///< Set by the planner, unless the table is empty.
  address start = 0;            ///< An offset in an arena; an address in global memory.

  [[nodiscard]] bool in_arena() const { return !where || where->id != global_bank; }
  [[nodiscard]] bank_id bank_wanted() const { return where ? where->id : every_bank; }
};

/// What one launch has pinned, and the work that must be queued before its kernel.
struct launch_plan {
  struct upload {
    const claim* wanted;
    bank where;
    std::vector<byte_range> changes;  ///< Empty if the whole table is uploaded.
    bool immediate;                   ///< On the library's own stream, while the host waits.
  };

  const stream_info& stream;
  std::span<claim> claims;
  std::shared_ptr<timeline> line = {};     ///< Null during capture.
  std::unique_lock<std::mutex> turn = {};  ///< The timeline's.

  std::vector<fence> stream_waits = {};
  std::vector<fence> host_waits = {};
  std::vector<upload> uploads = {};
  std::vector<staging::block*> staged = {};
  bool fences_uploads = false;  ///< Other streams may want them before the kernel ends.
};

}  // namespace constmem::detail
