#include "opencl/trial_queues.hpp"

#include <algorithm>

namespace constmem::detail::opencl {
namespace {

class profile_stopwatch final : public stopwatch {
 public:
  std::optional<double> microseconds() noexcept override {
    const auto time = [&](cl_profiling_info which) {
      return query<cl_ulong>(clGetEventProfilingInfo, kernel.get(), which);
    };
    try {
      if (!has_ended(kernel.get())) return std::nullopt;
      return static_cast<double>(time(CL_PROFILING_COMMAND_END) -
                                 time(CL_PROFILING_COMMAND_START)) /
             1000;
    } catch (...) {
      return -1;
    }
  }

  owned<cl_event> kernel;
};

}  // namespace

bool trial_queues::can_time(const queue_info& queue) {
  return queue.has(CL_QUEUE_PROFILING_ENABLE) || !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

trial_queues::trial trial_queues::run(const queue_info& queue, const enqueue& kernel) {
  auto timer = std::make_unique<profile_stopwatch>();
  const auto enqueue_timed = [&](cl_command_queue target, cl_event after) {
    timer->host_microseconds = time_on_host([&] { timer->kernel = kernel(target, after); });
    return retained(timer->kernel.get());
  };
  if (queue.has(CL_QUEUE_PROFILING_ENABLE))
    return {enqueue_timed(queue.queue, nullptr), std::move(timer)};

  std::list<side_queue> borrowed = borrow(queue);
  cl_event marker = nullptr;
  if (borrowed.empty() ||
      clEnqueueMarkerWithWaitList(queue.queue, 0, nullptr, &marker) != CL_SUCCESS) {
    return {kernel(queue.queue, nullptr), nullptr};
  }
  const owned<cl_event> earlier_work{marker};
  side_queue& side = borrowed.front();
  clFlush(queue.queue);
  side.last = enqueue_timed(side.queue.get(), marker);
  clFlush(side.queue.get());

  cl_event launched = side.last.get();
  cl_event barrier = nullptr;
  if (clEnqueueBarrierWithWaitList(queue.queue, 1, &launched, &barrier) != CL_SUCCESS) {
    clWaitForEvents(1, &launched);  // The only way left to keep the order.
    return {std::move(side.last), nullptr};
  }
  const std::scoped_lock locked{lock_};
  spare_.splice(spare_.end(), borrowed);
  return {owned<cl_event>{barrier}, std::move(timer)};
}

std::list<trial_queues::side_queue> trial_queues::borrow(const queue_info& queue) {
  std::list<side_queue> borrowed;
  std::unique_lock locked{lock_};
  const auto found = std::ranges::find_if(spare_, [&](const side_queue& each) {
    return each.device == queue.device.id &&
           (each.serves == queue.queue || has_ended(each.last.get()));
  });
  if (found != spare_.end()) {
    found->serves = queue.queue;
    borrowed.splice(borrowed.end(), spare_, found);
    return borrowed;
  }
  locked.unlock();
  owned<cl_command_queue> made{
      clCreateCommandQueue(queue.context, queue.device.id, CL_QUEUE_PROFILING_ENABLE, nullptr)};
  if (made) borrowed.push_back({std::move(made), queue.device.id, queue.queue});
  return borrowed;
}

}  // namespace constmem::detail::opencl
