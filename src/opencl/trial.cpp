#include "opencl/trial.hpp"

namespace constmem::detail::opencl {
namespace {

constexpr std::size_t most_twins = 32;

/// From the end of `before`, or with none from the start of `last`, to the end of `last`.
class event_stopwatch final : public stopwatch {
 public:
  event_stopwatch(owned<cl_event> before, owned<cl_event> last)
      : before_{std::move(before)}, last_{std::move(last)} {}

  std::optional<double> microseconds() noexcept override {
    const auto time = [](const owned<cl_event>& event, cl_profiling_info which) {
      return query<cl_long>(clGetEventProfilingInfo, event.get(), which);
    };
    try {
      if (!has_ended(last_.get())) return std::nullopt;
      const cl_long start = before_ ? time(before_, CL_PROFILING_COMMAND_END)
                                    : time(last_, CL_PROFILING_COMMAND_START);
      return static_cast<double>(time(last_, CL_PROFILING_COMMAND_END) - start) / 1000;
    } catch (...) {
      return -1;
    }
  }

 private:
  owned<cl_event> before_;
  owned<cl_event> last_;
};

/// Behind all that is in the queue, and `also` if there is one.
owned<cl_event> marker(cl_command_queue queue, cl_event also = nullptr) {
  cl_event made = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, also == nullptr ? 0 : 1,
                                    also == nullptr ? nullptr : &also, &made),
        "timing a launch");
  return owned<cl_event>{made};
}

}  // namespace

twin_queues::twin twin_queues::of(const queue_info& queue) {
  const std::scoped_lock locked{lock_};
  if (twins_.size() > most_twins) twins_.clear();
  twin& known = twins_[{queue.queue, queue.device.id}];
  if (!known) {
    known = create("creating a queue", clCreateCommandQueue, queue.context, queue.device.id,
                   cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE});
  }
  return known;
}

bool trial_timer::can_time(const queue_info& queue) {
  return queue.has(CL_QUEUE_PROFILING_ENABLE) || !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

trial_timer::trial_timer(twin_queues& twins, const queue_info& queue) : queue_{queue.queue} {
  if (!queue.has(CL_QUEUE_PROFILING_ENABLE)) {
    twin_ = twins.of(queue);
    before_ = marker(twin_.get(), marker(queue_).get());
  }
  started_ = std::chrono::steady_clock::now();
}

void trial_timer::submit(tuner::decision& decided, cl_event kernel) noexcept {
  const std::chrono::duration<double, std::micro> host =
      std::chrono::steady_clock::now() - started_;
  decided.submit(host.count(), [this, kernel] {
    if (!twin_) return std::make_unique<event_stopwatch>(nullptr, retained(kernel));
    owned<cl_event> after = marker(twin_.get(), kernel);
    check(clFlush(queue_), "timing a launch");
    check(clFlush(twin_.get()), "timing a launch");
    return std::make_unique<event_stopwatch>(std::move(before_), std::move(after));
  });
}

}  // namespace constmem::detail::opencl
