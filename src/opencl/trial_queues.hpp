#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "opencl/device_state.hpp"
#include "tuning/launcher.hpp"

namespace constmem::detail::opencl {

/// Times kernels by their profiles, which is the one way that is true on every driver. If the
/// user's queue keeps none, the kernel runs on a queue that does, tied into the user's order by
/// events.
class trial_queues {
 public:
  /// Enqueues the kernel on a queue, behind an event that may be null.
  using enqueue = std::function<owned<cl_event>(cl_command_queue, cl_event)>;

  struct trial {
    owned<cl_event> done;              ///< On the user's queue.
    std::unique_ptr<stopwatch> timer;  ///< Null if it could not be timed.
  };

  /// On an out-of-order queue, a marker would make the kernel wait for work that it need not.
  static bool can_time(const queue_info& queue);

  trial run(const queue_info& queue, const enqueue& kernel);

 private:
  struct side_queue {
    owned<cl_command_queue> queue;
    cl_device_id device;
    cl_command_queue serves;  // Only compared.
    owned<cl_event> last = nullptr;
  };

  /// One that holds up no other queue's work. The list is empty if none can be made.
  std::list<side_queue> borrow(const queue_info& queue);

  std::mutex lock_;
  std::list<side_queue> spare_;
};

}  // namespace constmem::detail::opencl
