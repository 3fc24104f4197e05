#include "opencl/trial.hpp"

namespace constmem::detail::opencl {
namespace {

constexpr std::size_t most_twins = 32;

class event_stopwatch final : public stopwatch {
 public:
  explicit event_stopwatch(cl_event kernel) : kernel_{retained(kernel)} {}

  std::optional<double> microseconds() noexcept override {
    try {
      if (!has_ended(kernel_.get())) return std::nullopt;
      const auto time = [&](cl_profiling_info which) {
        return query<cl_ulong>(clGetEventProfilingInfo, kernel_.get(), which);
      };
      return static_cast<double>(time(CL_PROFILING_COMMAND_END) -
                                 time(CL_PROFILING_COMMAND_START)) /
             1000;
    } catch (...) {
      return -1;
    }
  }

 private:
  owned<cl_event> kernel_;
};

}  // namespace

bool trial_queues::can_time(const queue_info& queue) {
  return queue.has(CL_QUEUE_PROFILING_ENABLE) || !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

trial_queues::launch::launch(trial_queues& twins, const queue_info& queue) : user_{queue.queue} {
  if (queue.has(CL_QUEUE_PROFILING_ENABLE)) return;
  {
    const std::scoped_lock locked{twins.lock_};
    if (twins.twins_.size() > most_twins) twins.twins_.clear();
    auto& known = twins.twins_[{user_, queue.device.id}];
    if (!known) {
      known = create("creating a queue", clCreateCommandQueue, queue.context, queue.device.id,
                     cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE});
    }
    twin_ = known;
  }
  cl_event marker = nullptr;
  check(clEnqueueMarkerWithWaitList(user_, 0, nullptr, &marker), "ordering a trial");
  marker_.reset(marker);
  check(clFlush(user_), "ordering a trial");
}

void trial_queues::launch::rejoin(cl_event kernel) noexcept {
  if (!twin_) return;
  if (clFlush(twin_.get()) != CL_SUCCESS ||
      clEnqueueBarrierWithWaitList(user_, 1, &kernel, nullptr) != CL_SUCCESS) {
    clWaitForEvents(1, &kernel);
  }
}

std::unique_ptr<stopwatch> trial_queues::stopwatch_of(cl_event kernel) {
  return std::make_unique<event_stopwatch>(kernel);
}

}  // namespace constmem::detail::opencl
