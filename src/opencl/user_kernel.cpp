// Launches of a kernel that the user built.

#include <constmem/error.hpp>

#include <fmt/core.h>

#include "opencl/enqueue.hpp"
#include "support/public_call.hpp"

namespace constmem::detail::opencl {
namespace {

// Unless the program was built with -cl-kernel-arg-info, a driver need not say.
bool may_be_constant(cl_kernel kernel, cl_uint index) {
  cl_kernel_arg_address_qualifier space = 0;
  return clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                            nullptr) != CL_SUCCESS ||
         space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
}

// Drivers do not check these limits, and what happens past them is undefined.
void check_limits(cl_kernel kernel, const device_state& device, const described_launch& launch) {
  std::size_t bytes = 0;
  std::size_t count = launch.tables.size();
  for (const table_values& each : launch.tables) bytes += each.bytes;
  if (bytes <= device.constant_bytes && count <= device.constant_arguments) return;
  if (!limits_are_enforced()) return;

  for (cl_uint index = 0; index < launch.arguments.size(); ++index) {
    const argument& each = launch.arguments[index];
    if (!each.type.has_table()) continue;
    if (each.type.table.places == set_of<place::global> || !may_be_constant(kernel, index)) {
      bytes -= launch.tables[each.table].bytes;
      --count;
    }
  }
  if (bytes > device.constant_bytes) {
    throw capacity_error{"the constant arguments of " + name_of(kernel), bytes,
                         device.constant_bytes};
  }
  if (count > device.constant_arguments) {
    throw error{fmt::format("{} has {} constant tables, but {} allows {}", name_of(kernel), count,
                            device.name, device.constant_arguments)};
  }
}

cl_event set_and_enqueue(cl_kernel kernel, const launch_config& config,
                         const described_launch& launch) {
  const queue_info queue{config.queue.get()};
  // One that is left out would keep what another thread has set.
  const auto declared = query<cl_uint>(clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_NUM_ARGS});
  if (declared != launch.arguments.size()) {
    throw error{fmt::format("{} takes {} arguments, but the launch has {}", name_of(kernel),
                            declared, launch.arguments.size())};
  }
  check_limits(kernel, queue.device, launch);

  launch_buffers buffers{queue, config, launch.tables, {}};
  locked_kernel locked{kernel};
  for (const argument& each : launch.arguments) {
    if (!each.type.has_table()) {
      locked.add(each);
    } else {
      locked.add(sizeof(cl_mem), static_cast<const void*>(&buffers.of(each.table)));
    }
  }
  return buffers.enqueue(locked, queue.queue).release();
}

}  // namespace

cl_event launch_kernel(cl_kernel kernel, const launch_config& config,
                       const launch_description& launch) {
  return public_call([&] { return set_and_enqueue(kernel, config, described_launch{launch}); });
}

}  // namespace constmem::detail::opencl
