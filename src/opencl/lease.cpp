#include <constmem/error.hpp>
#include <constmem/opencl/lease.hpp>

#include <list>
#include <mutex>

#include "opencl/enqueue.hpp"
#include "support/process.hpp"

namespace constmem::opencl {
namespace {

using detail::opencl::check;
using detail::opencl::owned;

/// A lease that is set as an argument. A launch reads all of its kernel's, so they must fit
/// together.
struct binding {
  const void* lease;
  owned<cl_kernel> kernel;  // Kept, so that its handle cannot come to mean another.
  cl_uint index;
  std::size_t bytes;
};

struct binding_list {
  std::mutex lock;
  std::list<binding> all;
};

binding_list& bindings() {
  static binding_list& once = *new binding_list;
  return once;
}

void check_fits(std::size_t bytes, std::size_t taken, const detail::opencl::device_state& device) {
  const std::size_t room = device.constant_bytes - std::min(taken, device.constant_bytes);
  if (bytes > room && detail::opencl::limits_are_enforced())
    throw capacity_error{"constant memory", bytes, room};
}

}  // namespace

struct lease::held {
  held(const detail::opencl::queue_info& on, detail::table_values table)
      : device{on.device}, values{std::move(table)} {
    check_fits(values.bytes, 0, device);
    check(clRetainCommandQueue(on.queue), "using a queue");
    queue.reset(on.queue);
    buffer = {on, values, {}};
    buffer.note_reader(nullptr);
    if (cl_event copied = buffer.ready())
      check(clEnqueueBarrierWithWaitList(on.queue, 1, &copied, nullptr), "ordering a copy");
    device.leased_bytes += padded_bytes();
  }
  held(const held&) = delete;
  held& operator=(const held&) = delete;

  ~held() {
    device.leased_bytes -= padded_bytes();
    if (detail::is_forked_child()) return;
    // The kernels that read it are not seen, so a marker stands for them.
    if (cl_event marker = nullptr;
        values.bytes >= detail::opencl::backlog::least_bytes &&
        clEnqueueMarkerWithWaitList(queue.get(), 0, nullptr, &marker) == CL_SUCCESS) {
      buffer.note_reader(owned<cl_event>{marker}.get());
    }
    const std::scoped_lock locked{bindings().lock};
    bindings().all.remove_if([&](const binding& each) { return each.lease == this; });
  }

  [[nodiscard]] std::size_t padded_bytes() const {
    return detail::round_up(values.bytes, detail::unit_bytes);
  }

  void bind(cl_kernel kernel, cl_uint index) const {
    const std::scoped_lock locked{bindings().lock};
    std::size_t taken = 0;
    for (const binding& each : bindings().all)
      taken += each.kernel.get() == kernel && each.index != index ? each.bytes : 0;
    check_fits(values.bytes, taken, device);
    detail::opencl::locked_kernel{kernel}.set(index, sizeof(cl_mem),
                                              static_cast<const void*>(&buffer.get()));

    bindings().all.remove_if([&](const binding& each) {
      if (each.kernel.get() == kernel) return each.index == index;
      // Nobody else has this kernel any more.
      return each.lease == this &&
             detail::opencl::query<cl_uint>(clGetKernelInfo, each.kernel.get(),
                                            cl_kernel_info{CL_KERNEL_REFERENCE_COUNT}) == 1;
    });
    check(clRetainKernel(kernel), "using a kernel");
    bindings().all.push_back({this, owned<cl_kernel>{kernel}, index, values.bytes});
  }

  detail::opencl::device_state& device;
  detail::table_values values;
  owned<cl_command_queue> queue;
  detail::opencl::table_buffer buffer;
};

lease::lease(detail::table_values values, cl_command_queue queue)
    : held_{std::make_unique<held>(detail::opencl::queue_info{queue}, std::move(values))} {}

lease::lease(lease&& other) noexcept = default;
lease& lease::operator=(lease&& other) noexcept = default;
lease::~lease() = default;

void lease::set_arg(handle<cl_kernel> kernel, cl_uint index) const& {
  if (!held_) throw error{"this lease has been released"};
  held_->bind(kernel.get(), index);
}

void lease::release() noexcept { held_ = nullptr; }

}  // namespace constmem::opencl
