#include "cuda/driver/trial_timer.hpp"

#include <algorithm>

namespace constmem::detail::cuda {

// A timer that fails loses a trial, never the user's launch.
trial_timer::trial_timer(timer_pool& pool, CUstream stream) : pool_{pool}, stream_{stream} {
  if (const std::scoped_lock locked{pool_.lock}; !pool_.spare.empty()) {
    events_.splice(events_.end(), pool_.spare, pool_.spare.begin());
  }
  timer_pool::pair& events = events_.empty() ? events_.emplace_back() : events_.front();
  const auto exists = [](CUevent& event) {
    return event != nullptr || driver().cuEventCreate(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
  };
  recorded_ = exists(events.start) && exists(events.stop) &&
              driver().cuEventRecordWithFlags(events.start, stream_, 0) == CUDA_SUCCESS;
  started_ = std::chrono::steady_clock::now();
}

trial_timer::~trial_timer() {
  const std::scoped_lock locked{pool_.lock};
  pool_.spare.splice(pool_.spare.end(), events_);
}

double trial_timer::stop() noexcept {
  const std::chrono::duration<double, std::micro> host =
      std::chrono::steady_clock::now() - started_;
  recorded_ = recorded_ &&
              driver().cuEventRecordWithFlags(events_.front().stop, stream_, 0) == CUDA_SUCCESS;
  return host.count();
}

std::optional<double> trial_timer::microseconds() noexcept {
  if (!recorded_) return -1;
  const relaxed_capture relaxed;
  const auto [start, stop] = events_.front();
  if (driver().cuEventQuery(stop) == CUDA_ERROR_NOT_READY) return std::nullopt;
  float milliseconds = 0;
  if (driver().cuEventElapsedTime(&milliseconds, start, stop) != CUDA_SUCCESS) return -1;
  // Two events around an empty kernel measure about this much, which untimed launches overlap.
  constexpr double latency = 4;
  return std::max(0.0, 1000.0 * milliseconds - latency);
}

}  // namespace constmem::detail::cuda
