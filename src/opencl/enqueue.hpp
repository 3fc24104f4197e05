#pragma once

#include <constmem/detail/word_lock.hpp>
#include <constmem/opencl/detail/arguments.hpp>

#include <array>
#include <mutex>
#include <vector>

#include "opencl/table_buffer.hpp"

namespace constmem::detail::opencl {

/// A kernel's arguments are shared by all its threads, so it is locked from the first to the
/// enqueue.
class locked_kernel {
 public:
  explicit locked_kernel(cl_kernel kernel);

  /// Sets the next argument.
  void add(std::size_t bytes, const void* value) { set(next_++, bytes, value); }
  void set(cl_uint index, std::size_t bytes, const void* value);

  [[nodiscard]] cl_kernel get() const { return kernel_; }

 private:
  cl_kernel kernel_;
  std::scoped_lock<word_lock> locked_;
  cl_uint next_ = 0;
};

/// The buffers of one launch.
class launch_buffers {
 public:
  /// A baked table needs none.
  launch_buffers(const queue_info& queue, const launch_request& request, place_list places);

  [[nodiscard]] const cl_mem& of(int table) const {
    return buffers_[static_cast<std::size_t>(table)].get();
  }

  /// Enqueues the kernel behind the request's wait list and the buffers.
  owned<cl_event> enqueue(const locked_kernel& kernel);

 private:
  const launch_request& request_;
  std::array<table_buffer, max_tables> buffers_;
};

std::string name_of(cl_kernel kernel);

}  // namespace constmem::detail::opencl
