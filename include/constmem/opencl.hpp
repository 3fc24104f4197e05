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
  static_assert((... && detail::opencl::needs_no_source(detail::type_of<Arguments>())),
                "constmem: only an opencl::program can stage, bake, compile in or tune");
  const auto list = detail::opencl::collect(arguments...);
  return cl::Event{detail::opencl::launch_kernel(kernel.get(), config,
                                                 list.describe(detail::launch_mode::launch))};
}

/// Enqueues a kernel of a `program`. A table fills one `CONSTMEM_TABLE`.
template <class... Arguments>
cl::Event launch(const program::kernel_ref& kernel, const launch_config& config,
                 const Arguments&... arguments) {
  const auto list = detail::opencl::collect(arguments...);
  return cl::Event{kernel.submit(config, list.describe(detail::launch_mode::launch))};
}

/// Builds all that the same `launch` would wait for, and enqueues nothing.
template <class... Arguments>
void prepare(const program::kernel_ref& kernel, const launch_config& config,
             const Arguments&... arguments) {
  const auto list = detail::opencl::collect(arguments...);
  static_cast<void>(kernel.submit(config, list.describe(detail::launch_mode::prepare)));
}

/// As `launch`, but repeats it until the choice is made. For kernels that may be run many times.
template <class... Arguments>
cl::Event tune(const program::kernel_ref& kernel, const launch_config& config,
               const Arguments&... arguments) {
  const auto list = detail::opencl::collect(arguments...);
  return cl::Event{kernel.submit(config, list.describe(detail::launch_mode::tune))};
}

/// The user's own kernel has nothing to choose, so this launches it once.
template <class... Arguments>
cl::Event tune(handle<cl_kernel> kernel, const launch_config& config,
               const Arguments&... arguments) {
  return opencl::launch(kernel, config, arguments...);
}

/// A table of the first `count` elements of a buffer. Each launch or lease copies them on the
/// device, in its queue's order.
template <class T>
[[nodiscard]] detail::device_table<T, detail::origin::opencl> from_device(handle<cl_mem> buffer,
                                                                          std::size_t count) {
  return {buffer.get(), count};
}

/// The state of constant memory on the queue's device.
CONSTMEM_API usage_report usage(handle<cl_command_queue> queue);

/// Whether leases and the user's own kernels are held to the device's stated constant size and
/// count, as they are by default. Some drivers accept more.
CONSTMEM_API void enforce_limits(bool enforced) noexcept;

}  // namespace constmem::opencl
