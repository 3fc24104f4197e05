#include "opencl/device_state.hpp"

#include <constmem/error.hpp>
#include <constmem/opencl.hpp>

#include <map>
#include <mutex>

#include "support/process.hpp"

namespace constmem::detail::opencl {
namespace {

std::atomic<bool> limits_enforced{true};

std::unique_ptr<device_state> describe(cl_device_id device) {
  const auto text = [&](cl_device_info which) {
    return query_text(clGetDeviceInfo, device, which);
  };
  const auto size = [&](cl_device_info which) {
    return query<cl_ulong>(clGetDeviceInfo, device, which);
  };
  auto state = std::make_unique<device_state>();
  state->id = device;
  state->name = text(CL_DEVICE_NAME);
  state->identity = digest_of_binary(&limits_enforced)
                        .with(state->name)
                        .with(text(CL_DEVICE_VERSION))
                        .with(text(CL_DRIVER_VERSION));
  state->constant_bytes = size(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  state->constant_arguments =
      query<cl_uint>(clGetDeviceInfo, device, cl_device_info{CL_DEVICE_MAX_CONSTANT_ARGS});
  state->local_bytes = size(CL_DEVICE_LOCAL_MEM_SIZE);
  auto* platform =
      query<cl_platform_id>(clGetDeviceInfo, device, cl_device_info{CL_DEVICE_PLATFORM});
  state->is_gpu = (size(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  const std::string driver =
      query_text(clGetPlatformInfo, platform, cl_platform_info{CL_PLATFORM_NAME});
  state->is_pocl = driver == "Portable Computing Language";
  // Its builds and launches share one LLVM context, with no lock.
  state->is_thread_safe = driver != "Oclgrind";
  // Otherwise another sub-device could come to have this handle.
  check(clRetainDevice(device), "keeping a device");
  watch_for_fork();
  return state;
}

template <class T>
T queue_property(cl_command_queue queue, cl_command_queue_info which) {
  if (is_forked_child()) throw error{"OpenCL cannot be used after fork; start the child with exec"};
  return query<T>(clGetCommandQueueInfo, queue, which);
}

}  // namespace

device_state& device_state::of(cl_device_id device) {
  thread_local device_state* last = nullptr;
  if (last != nullptr && last->id == device) return *last;
  static std::mutex lock;
  static auto& known = *new std::map<cl_device_id, std::unique_ptr<device_state>>;
  std::unique_lock locked{lock};
  if (const auto found = known.find(device); found != known.end())
    return *(last = found->second.get());
  locked.unlock();  // Describing calls the dynamic loader.
  std::unique_ptr<device_state> described = describe(device);
  locked.lock();
  return *(last = known.try_emplace(device, std::move(described)).first->second.get());
}

queue_info::queue_info(cl_command_queue handle)
    : queue{handle},
      context{queue_property<cl_context>(handle, CL_QUEUE_CONTEXT)},
      device{device_state::of(queue_property<cl_device_id>(handle, CL_QUEUE_DEVICE))} {}

bool queue_info::has(cl_command_queue_properties property) const {
  return (queue_property<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) & property) != 0;
}

bool limits_are_enforced() { return limits_enforced; }

}  // namespace constmem::detail::opencl

namespace constmem::opencl {

usage_report usage(handle<cl_command_queue> queue) {
  const detail::opencl::device_state& device = detail::opencl::queue_info{queue.get()}.device;
  return {.capacity = device.constant_bytes,
          .used = device.leased_bytes,
          .largest_free = device.constant_bytes,
          .device_bytes = device.buffer_bytes,
          .uploads = device.uploads,
          .uploaded_bytes = device.uploaded_bytes,
          .allocations = device.allocations,
          .spills = device.spills};
}

void enforce_limits(bool enforced) noexcept { detail::opencl::limits_enforced = enforced; }

}  // namespace constmem::opencl
