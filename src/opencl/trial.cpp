#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include "opencl/trial.hpp"

#include <atomic>

namespace constmem::detail::opencl {

using std::chrono::steady_clock;

/// When the driver said that an event had ended; the clock's zero until then.
struct end_time {
  static std::shared_ptr<const end_time> of(cl_event event) {
    auto result = std::make_shared<end_time>();
    auto for_callback = std::make_unique<std::shared_ptr<end_time>>(result);
    const auto note = [](cl_event /*event*/, cl_int /*status*/, void* given) {
      const std::unique_ptr<std::shared_ptr<end_time>> target{
          static_cast<std::shared_ptr<end_time>*>(given)};
      (*target)->at = steady_clock::now();
    };
    check(clSetEventCallback(event, CL_COMPLETE, note, for_callback.get()), "timing a launch");
    static_cast<void>(for_callback.release());  // NOLINT(bugprone-unused-return-value)
    return result;
  }

  std::atomic<steady_clock::time_point> at;
};

namespace {

using in_microseconds = std::chrono::duration<double, std::micro>;

std::mutex switch_lock;

cl_int switch_profiling(cl_command_queue queue, cl_bool enabled) {
  return clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, enabled, nullptr);
}

class profile_stopwatch final : public stopwatch {
 public:
  explicit profile_stopwatch(cl_event kernel) : kernel_{retained(kernel)} {}

  std::optional<double> microseconds() noexcept override {
    const auto time = [&](cl_profiling_info which) {
      return query<cl_ulong>(clGetEventProfilingInfo, kernel_.get(), which);
    };
    try {
      if (!has_ended(kernel_.get())) return std::nullopt;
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

class callback_stopwatch final : public stopwatch {
 public:
  callback_stopwatch(std::shared_ptr<const end_time> earlier_work, cl_event kernel)
      : earlier_work_{std::move(earlier_work)}, kernel_{end_time::of(kernel)} {}

  std::optional<double> microseconds() noexcept override {
    const steady_clock::time_point start = earlier_work_->at;
    const steady_clock::time_point stop = kernel_->at;
    if (std::min(start, stop) == steady_clock::time_point{}) return std::nullopt;
    return std::max(0.0, in_microseconds{stop - start}.count());
  }

 private:
  std::shared_ptr<const end_time> earlier_work_;
  std::shared_ptr<const end_time> kernel_;
};

}  // namespace

bool trial_timer::can_time(const queue_info& queue) {
  return queue.has(CL_QUEUE_PROFILING_ENABLE) || !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

trial_timer::trial_timer(const queue_info& queue) {
  if (queue.device.can_switch_profiling) switching_ = std::unique_lock{switch_lock};
  const bool profiles = queue.has(CL_QUEUE_PROFILING_ENABLE);
  if (!profiles && switching_) {
    check(switch_profiling(queue.queue, CL_TRUE), "timing a launch");
    switched_ = queue.queue;
  } else if (!profiles) {
    cl_event marker = nullptr;
    check(clEnqueueMarkerWithWaitList(queue.queue, 0, nullptr, &marker), "timing a launch");
    earlier_work_ = end_time::of(owned<cl_event>{marker}.get());
  }
  started_ = steady_clock::now();
}

trial_timer::~trial_timer() {
  if (switched_ != nullptr) switch_profiling(switched_, CL_FALSE);
}

void trial_timer::submit(tuner::decision& decided, cl_event kernel) noexcept {
  const in_microseconds host = steady_clock::now() - started_;
  decided.submit(host.count(), [this, kernel]() -> std::unique_ptr<stopwatch> {
    if (earlier_work_) return std::make_unique<callback_stopwatch>(earlier_work_, kernel);
    return std::make_unique<profile_stopwatch>(kernel);
  });
}

}  // namespace constmem::detail::opencl
