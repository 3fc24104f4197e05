#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "core/tuner.hpp"
#include "opencl/device_state.hpp"

namespace constmem::detail::opencl {

/// Only a queue that was made for it can tell the time. Any other gets a twin that can, whose
/// markers follow its events. Kernels always stay on the user's queue.
class twin_queues {
 public:
  using twin = std::shared_ptr<std::remove_pointer_t<cl_command_queue>>;

  twin of(const queue_info& queue);

 private:
  std::mutex lock_;
  std::map<std::pair<cl_command_queue, cl_device_id>, twin> twins_;
};

/// Times the kernel that is enqueued between its construction and `submit`.
class trial_timer {
 public:
  /// On an out-of-order queue, a marker says nothing about when a kernel starts.
  static bool can_time(const queue_info& queue);

  trial_timer(twin_queues& twins, const queue_info& queue);

  void submit(tuner::decision& decided, cl_event kernel) noexcept;

 private:
  cl_command_queue queue_;
  twin_queues::twin twin_;
  owned<cl_event> before_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace constmem::detail::opencl
