#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "residency/residency.hpp"

namespace constmem::detail {

/// Makes tables resident for one launch, which the caller queues while this lives. The constructor
/// pins their ranges and queues the uploads; the destructor fences and unpins them. During capture
/// the values are uploaded at once, and the graph holds the ranges.
class reservation {
 public:
  reservation(residency& state, const stream_info& stream, std::span<claim> claims);
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation();

  /// Uploads a table to memory that the library does not manage, in stream order. Not in a capture.
  void write(address target, const table_values& values) {
    state_.write(&plan_, target, values, {0, values.bytes});
  }

  /// A fence behind all that has been queued. Call it last: it serves as the reservation's own too.
  fence finish() noexcept {
    return {plan_.line, finished_ = plan_.line->record(plan_.stream.handle)};
  }

  /// Null during capture.
  [[nodiscard]] const std::shared_ptr<timeline>& line() const { return plan_.line; }

 private:
  reservation(residency& state, launch_plan plan) : state_{state}, plan_{std::move(plan)} {}

  void queue_uploads();
  std::uint64_t add_fence() noexcept;

  residency& state_;
  launch_plan plan_;
  bool is_uploaded_ = false;
  std::uint64_t uploaded_ = 0;  // These two are fences; 0 until they are recorded.
  std::uint64_t finished_ = 0;
};

}  // namespace constmem::detail
