#pragma once

#include <constmem/detail/table_values.hpp>
#include <constmem/opencl/config.hpp>

#include <memory>

namespace constmem::opencl {

/// Constant memory that holds a table's present values, for code that sets its arguments once and
/// enqueues by itself. Kernels that are already enqueued keep the values when the lease ends.
class CONSTMEM_API lease {
 public:
  /// Throws `capacity_error` if the table is larger than the device's constant size.
  template <class Table, std::enable_if_t<Table::info.source != detail::origin::cuda, int> = 0>
  lease(const Table& table, handle<cl_command_queue> queue) : lease{table.snapshot(), queue.get()} {
    static_assert(Table::info.places == 0 || detail::contains(Table::info.places, place::constant),
                  "constmem: a lease is always in place::constant");
  }

  lease(lease&& other) noexcept;
  lease& operator=(lease&& other) noexcept;
  ~lease();

  /// Sets a `constant` pointer argument. Do not enqueue the kernel with it after the lease ends.
  void set_arg(handle<cl_kernel> kernel, cl_uint index) const&;
  void set_arg(handle<cl_kernel> kernel, cl_uint index) const&& = delete;

  void release() noexcept;

 private:
  lease(detail::table_values values, cl_command_queue queue);

  struct held;
  std::unique_ptr<held> held_;
};

}  // namespace constmem::opencl
