#pragma once

#include <map>
#include <mutex>

#include "core/tuner.hpp"
#include "opencl/enqueue.hpp"

namespace constmem::detail::opencl {

/// Times launches for automatic placement. Only a queue that was made for it can time a kernel, so
/// a trial on any other runs on a twin that can, tied into the user's queue before and after.
class trial_queues {
 public:
  /// An out-of-order queue cannot be tied to without adding an order that the user did not ask for.
  static bool can_time(const queue_info& queue);

  /// Where one trial is enqueued.
  class launch {
   public:
    launch(trial_queues& twins, const queue_info& queue);

    [[nodiscard]] cl_command_queue queue() const { return twin_ ? twin_.get() : user_; }
    /// Stands for all that was in the user's queue; null if the launch is on that queue.
    [[nodiscard]] cl_event after() const { return marker_.get(); }

    /// Makes the user's queue wait for the kernel.
    void rejoin(cl_event kernel) noexcept;

   private:
    cl_command_queue user_;
    std::shared_ptr<std::remove_pointer_t<cl_command_queue>> twin_;
    owned<cl_event> marker_;
  };

  static std::unique_ptr<stopwatch> stopwatch_of(cl_event kernel);

 private:
  std::mutex lock_;
  std::map<std::pair<cl_command_queue, cl_device_id>,
           std::shared_ptr<std::remove_pointer_t<cl_command_queue>>>
      twins_;
};

}  // namespace constmem::detail::opencl
