#include "opencl/api.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include "support/process.hpp"

namespace constmem::detail::opencl {
namespace {

// OpenCL has no function for this. These are the statuses that the library's calls can return.
const char* status_name(cl_int status) {
#define CONSTMEM_STATUS(name) \
  case name:                  \
    return #name;
  switch (status) {
    CONSTMEM_STATUS(CL_COMPILER_NOT_AVAILABLE)
    CONSTMEM_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    CONSTMEM_STATUS(CL_OUT_OF_RESOURCES)
    CONSTMEM_STATUS(CL_OUT_OF_HOST_MEMORY)
    CONSTMEM_STATUS(CL_INVALID_VALUE)
    CONSTMEM_STATUS(CL_INVALID_DEVICE)
    CONSTMEM_STATUS(CL_INVALID_CONTEXT)
    CONSTMEM_STATUS(CL_INVALID_COMMAND_QUEUE)
    CONSTMEM_STATUS(CL_INVALID_MEM_OBJECT)
    CONSTMEM_STATUS(CL_INVALID_BUILD_OPTIONS)
    CONSTMEM_STATUS(CL_INVALID_PROGRAM_EXECUTABLE)
    CONSTMEM_STATUS(CL_INVALID_KERNEL)
    CONSTMEM_STATUS(CL_INVALID_ARG_INDEX)
    CONSTMEM_STATUS(CL_INVALID_ARG_VALUE)
    CONSTMEM_STATUS(CL_INVALID_ARG_SIZE)
    CONSTMEM_STATUS(CL_INVALID_KERNEL_ARGS)
    CONSTMEM_STATUS(CL_INVALID_WORK_DIMENSION)
    CONSTMEM_STATUS(CL_INVALID_WORK_GROUP_SIZE)
    CONSTMEM_STATUS(CL_INVALID_WORK_ITEM_SIZE)
    CONSTMEM_STATUS(CL_INVALID_GLOBAL_OFFSET)
    CONSTMEM_STATUS(CL_INVALID_EVENT_WAIT_LIST)
    CONSTMEM_STATUS(CL_INVALID_BUFFER_SIZE)
    CONSTMEM_STATUS(CL_INVALID_GLOBAL_WORK_SIZE)
    default:
      return "an OpenCL error";
  }
#undef CONSTMEM_STATUS
}

template <class Handle>
void release(cl_int (*function)(Handle), Handle handle) noexcept {
  if (!is_forked_child()) function(handle);
}

}  // namespace

void raise(cl_int status, std::string_view doing) {
  throw error{fmt::format("{} failed: {} ({})", doing, status_name(status), status), status};
}

void releaser::operator()(cl_command_queue queue) const noexcept {
  release(clReleaseCommandQueue, queue);
}
void releaser::operator()(cl_context context) const noexcept { release(clReleaseContext, context); }
void releaser::operator()(cl_event event) const noexcept { release(clReleaseEvent, event); }
void releaser::operator()(cl_kernel kernel) const noexcept { release(clReleaseKernel, kernel); }
void releaser::operator()(cl_mem buffer) const noexcept { release(clReleaseMemObject, buffer); }
void releaser::operator()(cl_program program) const noexcept { release(clReleaseProgram, program); }

owned<cl_event> retained(cl_event event) {
  check(clRetainEvent(event), "keeping an event");
  return owned<cl_event>{event};
}

bool has_ended(cl_event event) {
  return query<cl_int>(clGetEventInfo, event, cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS}) <=
         CL_COMPLETE;
}

}  // namespace constmem::detail::opencl
