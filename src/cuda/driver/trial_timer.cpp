#include "cuda/driver/trial_timer.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace constmem::detail::cuda {
namespace {

class event_timer final : public trial_timer {
 public:
  event_timer(timer_pool& pool, CUstream stream) : pool_{pool}, stream_{stream} {
    if (const std::scoped_lock locked{pool_.lock}; !pool_.spare.empty()) {
      events_.splice(events_.end(), pool_.spare, pool_.spare.begin());
    }
    timer_pool::pair& events = events_.empty() ? events_.emplace_back() : events_.front();
    const auto exists = [&](CUevent& event) {
      if (event != nullptr) return true;
      const gpu::own_context entered{pool_.device};
      return driver().cuEventCreate(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
    };
    recorded_ = exists(events.start) && exists(events.stop) &&
                driver().cuEventRecordWithFlags(events.start, stream_, 0) == CUDA_SUCCESS;
  }
  event_timer(const event_timer&) = delete;
  event_timer& operator=(const event_timer&) = delete;

  ~event_timer() override {
    const std::scoped_lock locked{pool_.lock};
    pool_.spare.splice(pool_.spare.end(), events_);
  }

  void stop() noexcept override {
    recorded_ = recorded_ &&
                driver().cuEventRecordWithFlags(events_.front().stop, stream_, 0) == CUDA_SUCCESS;
  }

  std::optional<double> microseconds() noexcept override {
    if (!recorded_ || !pool_.device.is_alive()) return -1;
    const relaxed_capture relaxed;
    const auto [start, stop] = events_.front();
    if (driver().cuEventQuery(stop) == CUDA_ERROR_NOT_READY) return std::nullopt;
    float milliseconds = 0;
    if (driver().elapsed_time(&milliseconds, start, stop) != CUDA_SUCCESS) return -1;
    // Two events around an empty kernel measure about this much, which untimed launches overlap.
    constexpr double latency = 4;
    return std::max(0.0, 1000.0 * milliseconds - latency);
  }

 private:
  timer_pool& pool_;
  CUstream stream_;
  std::list<timer_pool::pair> events_;  // One node, so that handing it back cannot fail.
  bool recorded_ = false;
};

/// Has the stream call the host before and after, so the times are still there after a reset.
class callback_timer final : public trial_timer {
 public:
  explicit callback_timer(CUstream stream) : stream_{stream}, start_{mark()} {}

  void stop() noexcept override { stop_ = mark(); }

  std::optional<double> microseconds() noexcept override {
    if (!start_ || !stop_) return -1;
    if (stop_->load() == clock::time_point{}) return std::nullopt;
    return std::chrono::duration<double, std::micro>{stop_->load() - start_->load()}.count();
  }

 private:
  using clock = std::chrono::steady_clock;
  using moment = std::shared_ptr<std::atomic<clock::time_point>>;

  /// Null if it cannot be queued.
  [[nodiscard]] moment mark() const noexcept try {
    moment result = std::make_shared<moment::element_type>();
    auto for_callback = std::make_unique<moment>(result);
    const CUhostFn note = [](void* given) {
      **std::unique_ptr<moment>{static_cast<moment*>(given)} = clock::now();
    };
    if (driver().cuLaunchHostFunc(stream_, note, for_callback.get()) != CUDA_SUCCESS)
      return nullptr;
    static_cast<void>(for_callback.release());  // NOLINT(bugprone-unused-return-value)
    return result;
  } catch (...) {
    return nullptr;
  }

  CUstream stream_;
  moment start_;
  moment stop_;
};

}  // namespace

std::unique_ptr<trial_timer> trial_timer::start(timer_pool& pool, CUstream stream,
                                                bool outlives_context) {
  if (outlives_context) return std::make_unique<callback_timer>(stream);
  return std::make_unique<event_timer>(pool, stream);
}

}  // namespace constmem::detail::cuda
