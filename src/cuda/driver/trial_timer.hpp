#pragma once

#include <chrono>
#include <list>
#include <mutex>

#include "cuda/driver/driver.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail::cuda {

/// Pairs of timing events. They are reused, and go with their context.
struct timer_pool {
  struct pair {
    CUevent start = nullptr;
    CUevent stop = nullptr;
  };

  std::mutex lock;
  std::list<pair> spare;
};

/// Times what is queued on a stream between its construction and `stop`.
class trial_timer final : public stopwatch {
 public:
  trial_timer(timer_pool& pool, CUstream stream);
  trial_timer(const trial_timer&) = delete;
  trial_timer& operator=(const trial_timer&) = delete;
  ~trial_timer() override;

  /// Returns the host's time, in microseconds.
  double stop() noexcept;
  std::optional<double> microseconds() noexcept override;

 private:
  timer_pool& pool_;
  CUstream stream_;
  std::list<timer_pool::pair> events_;  // One node, so that handing it back cannot fail.
  std::chrono::steady_clock::time_point started_;
  bool recorded_ = false;
};

}  // namespace constmem::detail::cuda
