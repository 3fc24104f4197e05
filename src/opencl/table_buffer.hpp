#pragma once

#include <constmem/detail/table_values.hpp>

#include <span>

#include "opencl/device_state.hpp"

namespace constmem::detail::opencl {

class image_buffer;

/// A table's values in a buffer, for one launch or lease. The values must outlive it. OpenCL itself
/// keeps the buffer for as long as an enqueued kernel needs it.
class table_buffer {
 public:
  table_buffer() = default;
  /// Values that are on the device are copied after `wait_for`.
  table_buffer(const queue_info& queue, const table_values& values,
               std::span<const cl_event> wait_for);

  /// Null for an empty table.
  [[nodiscard]] const cl_mem& get() const { return buffer_; }
  /// What a kernel must wait for; null if nothing.
  [[nodiscard]] cl_event ready() const { return copied_.get(); }

  /// Tells who reads the buffer; null if that cannot be known.
  void note_reader(cl_event launch) const noexcept;

 private:
  cl_mem buffer_ = nullptr;
  image_buffer* shared_ = nullptr;
  owned<cl_mem> own_;
  owned<cl_event> copied_;
  device_state* copied_on_ = nullptr;
  std::size_t copied_bytes_ = 0;
};

}  // namespace constmem::detail::opencl
