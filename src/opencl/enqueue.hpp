#pragma once

#include <constmem/opencl/detail/arguments.hpp>

#include <array>
#include <mutex>
#include <vector>

#include "opencl/table_buffer.hpp"
#include "tuning/candidate.hpp"

namespace constmem::detail::opencl {

using constmem::opencl::launch_config;

/// A kernel's arguments are shared by all its threads, so it is locked from the first to the
/// enqueue.
class locked_kernel {
 public:
  explicit locked_kernel(cl_kernel kernel);

  /// Sets the next argument.
  void add(std::size_t bytes, const void* value) { set(next_++, bytes, value); }
  /// The same for any argument but a table.
  void add(const argument& given);
  void set(cl_uint index, std::size_t bytes, const void* value);

  [[nodiscard]] cl_kernel get() const { return kernel_; }

 private:
  cl_kernel kernel_;
  std::scoped_lock<std::mutex> locked_;
  cl_uint next_ = 0;
};

/// The buffers of one launch.
class launch_buffers {
 public:
  /// A baked table needs none.
  launch_buffers(const queue_info& queue, const launch_config& config,
                 std::span<const table_values> tables, const place_list& places);

  [[nodiscard]] const cl_mem& of(std::size_t table) const { return buffers_[table].get(); }

  /// Enqueues the kernel on `queue`, behind the launch's wait list, the buffers and `after` if
  /// given.
  owned<cl_event> enqueue(const locked_kernel& kernel, cl_command_queue queue,
                          cl_event after = nullptr);

 private:
  const launch_config& config_;
  std::size_t count_;
  std::array<table_buffer, max_tables> buffers_;
};

std::string name_of(cl_kernel kernel);

}  // namespace constmem::detail::opencl
