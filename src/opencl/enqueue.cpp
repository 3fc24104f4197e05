#include "opencl/enqueue.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

namespace constmem::detail::opencl {
namespace {

// The library is not told when a user's kernel is released, so kernels share a fixed set of locks.
word_lock& lock_of(cl_kernel kernel) {
  struct alignas(64) padded {
    word_lock lock;
  };
  static std::array<padded, 251> locks;
  return locks[reinterpret_cast<std::uintptr_t>(kernel) % locks.size()].lock;
}

const std::size_t* sizes_of(const constmem::opencl::range& given) {
  return given.rank == 0 ? nullptr : given.sizes.data();
}

}  // namespace

std::string name_of(cl_kernel kernel) {
  return query_text(clGetKernelInfo, kernel, cl_kernel_info{CL_KERNEL_FUNCTION_NAME});
}

locked_kernel::locked_kernel(cl_kernel kernel) : kernel_{kernel}, locked_{lock_of(kernel)} {}

void locked_kernel::set(cl_uint index, std::size_t bytes, const void* value) {
  const cl_int status = clSetKernelArg(kernel_, index, bytes, value);
  if (status == CL_SUCCESS) return;
  raise(status,
        fmt::format("setting argument {} of {} to {} bytes", index, name_of(kernel_), bytes));
}

launch_buffers::launch_buffers(const queue_info& queue, const launch_request& request,
                               place_list places)
    : request_{request} {
  for (std::size_t table = 0; table < request.tables.size(); ++table) {
    if (place_of(places, static_cast<int>(table)) == place::baked) continue;
    buffers_[table] = {queue, request.tables[table], request.config.wait_for.get()};
  }
}

owned<cl_event> launch_buffers::enqueue(const locked_kernel& kernel) {
  const constmem::opencl::launch_config& config = request_.config;
  for (const constmem::opencl::range* other : {&config.local, &config.offset}) {
    if (other->rank != 0 && other->rank != config.global.rank) {
      throw error{"a launch's global size, local size and offset differ in their dimensions"};
    }
  }
  const std::span used = std::span{buffers_}.first(request_.tables.size());
  std::vector<cl_event> events = config.wait_for.get();
  for (const table_buffer& each : used) {
    if (each.ready() != nullptr) events.push_back(each.ready());
  }
  cl_event launched = nullptr;
  const cl_int status = clEnqueueNDRangeKernel(
      config.queue.get(), kernel.get(), config.global.rank, sizes_of(config.offset),
      sizes_of(config.global), sizes_of(config.local), static_cast<cl_uint>(events.size()),
      events.empty() ? nullptr : events.data(), &launched);
  if (status != CL_SUCCESS) raise(status, "launching " + name_of(kernel.get()));
  for (const table_buffer& each : used) each.note_reader(launched);
  return owned<cl_event>{launched};
}

}  // namespace constmem::detail::opencl
