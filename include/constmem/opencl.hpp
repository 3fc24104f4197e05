#pragma once

// Everything for OpenCL but `declare`, which needs Boost.Describe.

#include <constmem/detail/device_table.hpp>
#include <constmem/opencl/config.hpp>
#include <constmem/opencl/detail/arguments.hpp>
#include <constmem/opencl/lease.hpp>
#include <constmem/opencl/program.hpp>
#include <constmem/placements.hpp>
#include <constmem/table.hpp>
#include <constmem/usage.hpp>

#include <cstddef>

namespace constmem::opencl {

/// Sets every argument of the user's own kernel and enqueues it, as one step among the threads that
/// share the kernel. A table fills one `constant` or `global` pointer.
template <class... Arguments>
cl::Event launch(handle<cl_kernel> kernel, const launch_config& config,
                 const Arguments&... arguments) {
  [[maybe_unused]] const auto can_be_buffer = []<class Argument>(const Argument*) {
    if constexpr (detail::table_like<Argument>) {
      static_assert((Argument::info.places & ~detail::set_of<place::constant, place::global>) == 0,
                    "constmem: only an opencl::program can stage or bake a table");
    }
  };
  (can_be_buffer(&arguments), ...);
  const detail::opencl::argument_list<Arguments...> list{arguments...};
  return cl::Event{detail::opencl::launch_kernel(kernel.get(), list.request(config))};
}

/// Enqueues a kernel of a `program`. A table fills one `CONSTMEM_TABLE`.
template <class... Arguments>
cl::Event launch(const program::kernel_ref& kernel, const launch_config& config,
                 const Arguments&... arguments) {
  const detail::opencl::argument_list<Arguments...> list{arguments...};
  return cl::Event{kernel.submit(list.request(config), false)};
}

/// Builds, and bakes, all that the same `launch` might, and enqueues nothing.
template <class... Arguments>
void prepare(const program::kernel_ref& kernel, const launch_config& config,
             const Arguments&... arguments) {
  const detail::opencl::argument_list<Arguments...> list{arguments...};
  static_cast<void>(kernel.submit(list.request(config), true));
}

/// A table of the first `count` elements of a buffer. Each launch or lease copies them on the
/// device, in its queue's order.
template <class T>
[[nodiscard]] detail::device_table<T, detail::origin::opencl> from_device(handle<cl_mem> buffer,
                                                                          std::size_t count) {
  return {buffer.get(), count};
}

/// The state of constant memory on the queue's device.
usage_report usage(handle<cl_command_queue> queue);

/// Whether leases and the user's own kernels are held to the device's stated constant size and
/// count, as they are by default. Some drivers accept more.
void enforce_limits(bool enforced) noexcept;

}  // namespace constmem::opencl
