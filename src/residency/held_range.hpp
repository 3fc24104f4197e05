#pragma once

#include <optional>

#include "residency/residency.hpp"

namespace constmem::detail {

/// What a lease is: a range of the arena, filled in every bank and held until `release`.
class held_range {
 public:
  /// With `where`, the range is in that bank alone.
  held_range(residency& state, const stream_info& stream, table_values values,
             std::optional<bank> where = std::nullopt);
  held_range(const held_range&) = delete;
  held_range& operator=(const held_range&) = delete;
  ~held_range() { release(nullptr); }

  /// The offset, for work that is about to be queued. A capturing graph gets a share of the range.
  address view(const stream_info& stream);

  /// Fences what the stream has been given. Pass none if it may have been destroyed.
  void release(const stream_info* stream) noexcept;

  [[nodiscard]] const table_values& values() const { return values_; }

 private:
  residency& state_;
  table_values values_;
  std::optional<residency::lease_handle> held_;  // None for an empty table, and after `release`.
  std::shared_ptr<timeline> read_on_;            // Set once a view has been used outside a capture.
};

}  // namespace constmem::detail
