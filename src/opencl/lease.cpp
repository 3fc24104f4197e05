#include <constmem/error.hpp>
#include <constmem/opencl/lease.hpp>

#include <algorithm>

#include "opencl/enqueue.hpp"

namespace constmem::opencl {

using detail::opencl::device_state;

/// Counts against the device's constant size while it lives.
struct lease::held {
  held(device_state& on, detail::table_values table)
      : device{on},
        values{std::move(table)},
        bytes{detail::round_up(values.bytes, detail::unit_bytes)} {
    std::size_t before = device.leased_bytes;
    do {
      const std::size_t room = device.constant_bytes - std::min(before, device.constant_bytes);
      if (bytes > room && detail::opencl::limits_are_enforced()) {
        throw capacity_error{"constant memory", values.bytes, room};
      }
    } while (!device.leased_bytes.compare_exchange_weak(before, before + bytes));
  }
  held(const held&) = delete;
  held& operator=(const held&) = delete;
  ~held() { device.leased_bytes -= bytes; }

  device_state& device;
  detail::table_values values;
  std::size_t bytes;
  detail::opencl::table_buffer buffer;
};

lease::lease(detail::table_values values, cl_command_queue queue) {
  const detail::opencl::queue_info on{queue};
  held_ = std::make_unique<held>(on.device, std::move(values));
  held_->buffer = {on, held_->values, {}};
  held_->buffer.note_reader(nullptr);
  if (cl_event copied = held_->buffer.ready()) {
    detail::opencl::check(clEnqueueBarrierWithWaitList(queue, 1, &copied, nullptr),
                          "ordering a copy");
  }
}

lease::lease(lease&& other) noexcept = default;
lease& lease::operator=(lease&& other) noexcept = default;
lease::~lease() = default;

void lease::set_arg(handle<cl_kernel> kernel, cl_uint index) const& {
  if (!held_) throw error{"this lease has been released"};
  detail::opencl::locked_kernel{kernel.get()}.set(index, sizeof(cl_mem),
                                                  static_cast<const void*>(&held_->buffer.get()));
}

void lease::release() noexcept { held_ = nullptr; }

}  // namespace constmem::opencl
