#include "opencl/enqueue.hpp"

#include <constmem/error.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

namespace constmem::detail::opencl {
namespace {

// The library is not told when a user's kernel is released, so kernels share a fixed set of locks.
std::mutex& lock_of(cl_kernel kernel) {
  struct alignas(64) padded {
    std::mutex lock;
  };
  static std::array<padded, 251> locks;
  return locks[reinterpret_cast<std::uintptr_t>(kernel) % locks.size()].lock;
}

const std::size_t* sizes_of(const constmem::opencl::range& given) {
  return given.rank == 0 ? nullptr : given.sizes.data();
}

// It is looked up, since the library is built for OpenCL 1.2, which lacks it.
void* const found_setter = dlsym(RTLD_DEFAULT, "clSetKernelArgSVMPointer");

cl_int set_svm_pointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  using setter = cl_int (*)(cl_kernel, cl_uint, const void*);
  return found_setter == nullptr ? CL_INVALID_OPERATION
                                 : reinterpret_cast<setter>(found_setter)(kernel, index, pointer);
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

void locked_kernel::add(const argument& given) {
  if (given.type.kind != argument_kind::svm_pointer) return add(given.bytes, given.data);
  const cl_int status =
      set_svm_pointer(kernel_, next_++, *static_cast<const void* const*>(given.data));
  if (status != CL_SUCCESS)
    raise(status,
          fmt::format("setting argument {} of {} to an SVM pointer", next_ - 1, name_of(kernel_)));
}

launch_buffers::launch_buffers(const queue_info& queue, const launch_config& config,
                               std::span<const table_values> tables, const place_list& places)
    : config_{config}, count_{tables.size()} {
  for (std::size_t table = 0; table < count_; ++table) {
    if (places[table] != place::baked)
      buffers_[table] = {queue, tables[table], config.wait_for.get()};
  }
}

owned<cl_event> launch_buffers::enqueue(const locked_kernel& kernel, cl_command_queue queue,
                                        cl_event after) {
  const launch_config& config = config_;
  for (const constmem::opencl::range* other : {&config.local, &config.offset}) {
    if (other->rank != 0 && other->rank != config.global.rank) {
      throw error{"a launch's global size, local size and offset differ in their dimensions"};
    }
  }
  const std::span used = std::span{buffers_}.first(count_);
  std::vector<cl_event> events = config.wait_for.get();
  for (const table_buffer& each : used) {
    if (each.ready() != nullptr) events.push_back(each.ready());
  }
  if (after != nullptr) events.push_back(after);
  cl_event launched = nullptr;
  const cl_int status = clEnqueueNDRangeKernel(
      queue, kernel.get(), config.global.rank, sizes_of(config.offset), sizes_of(config.global),
      sizes_of(config.local), static_cast<cl_uint>(events.size()),
      events.empty() ? nullptr : events.data(), &launched);
  if (status != CL_SUCCESS) raise(status, "launching " + name_of(kernel.get()));
  for (const table_buffer& each : used) each.note_reader(launched);
  return owned<cl_event>{launched};
}

}  // namespace constmem::detail::opencl
