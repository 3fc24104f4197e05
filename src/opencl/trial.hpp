#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "opencl/device_state.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::opencl {

struct end_time;

/// Times the kernel that is enqueued between its construction and `submit`: by its profile if the
/// queue can keep one, else by when the driver reports its end and that of the work before it.
class trial_timer {
 public:
  /// On an out-of-order queue, the end of earlier work says nothing about when a kernel starts.
  static bool can_time(const queue_info& queue);

  explicit trial_timer(const queue_info& queue);
  trial_timer(const trial_timer&) = delete;
  trial_timer& operator=(const trial_timer&) = delete;
  ~trial_timer();

  void submit(tuner::decision& decided, cl_event kernel) noexcept;

 private:
  std::unique_lock<std::mutex> switching_;
  cl_command_queue switched_ = nullptr;
  std::shared_ptr<const end_time> earlier_work_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace constmem::detail::opencl
